"""The unified diff that sync_doc returns."""

from difflib import unified_diff

MOST_LINES = 4000  # to align; difflib's time grows with the square of it


def diff(before: str, after: str) -> str:
    old, new = (text.split("\n")[:-1] for text in (before, after))
    head = _same_lines(old, new)
    tail = _same_lines(old[head:][::-1], new[head:][::-1])
    removed, added = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(removed), len(added)) <= MOST_LINES:
        lines = list(unified_diff(old, new, "doc", "markdown", lineterm=""))
    else:
        lines = ["--- doc", "+++ markdown", f"@@ -{head + 1},{len(removed)} +{head + 1},{len(added)} @@"]
        lines += [*(f"-{line}" for line in removed), *(f"+{line}" for line in added)]
    return "".join(f"{line}\n" for line in lines)


def _same_lines(old: list[str], new: list[str]) -> int:
    differing = (number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
