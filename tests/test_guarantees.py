import re

from tests.support.function import ROOT

PAGE = ROOT / "docs/guarantees.md"
LINK = re.compile(r"\[`(test_\w+)`\]\(([^)]+)\)")


def test_every_test_that_the_guarantees_name_exists():
    text = PAGE.read_text()
    links = LINK.findall(text)
    assert len(links) == text.count("`test_") > 0
    assert [name for name, file in links if f"def {name}(" not in (PAGE.parent / file).read_text()] == []


def test_every_guarantee_names_a_test():
    tables = re.findall(r"^\| guarantee \| tests \|\n.*\n((?:\|.*\n)+)", PAGE.read_text(), re.MULTILINE)
    assert tables
    assert [row for table in tables for row in table.splitlines() if not LINK.search(row)] == []
