from toolbarn.toolsets.workspace import diff

BEFORE, AFTER = "same\na\nkept\nb\nend\n", "same\nA\nkept\nend\n"


def test_a_diff_keeps_the_lines_between_changes():
    assert diff.diff(BEFORE, AFTER) == "--- doc\n+++ markdown\n@@ -1,5 +1,4 @@\n same\n-a\n+A\n kept\n-b\n end\n"
    assert diff.diff(BEFORE, BEFORE) == ""


def test_a_change_too_long_to_align_is_one_hunk(monkeypatch):
    monkeypatch.setattr(diff, "MOST_LINES", 1)
    assert diff.diff(BEFORE, AFTER) == "--- doc\n+++ markdown\n@@ -2,3 +2,2 @@\n-a\n-kept\n-b\n+A\n+kept\n"
