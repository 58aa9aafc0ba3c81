"""The fake must refuse what Google would, or the other tests prove nothing."""

import pytest

from tests.toolsets.workspace.fake.discovery import Violation, api
from tests.toolsets.workspace.fake.google import File
from tests.toolsets.workspace.fake.tab import Refused


def insert(index, text="x"):
    return {"insertText": {"location": {"index": index}, "text": text}}


def span(start, end):
    return {"range": {"startIndex": start, "endIndex": end}}


@pytest.mark.parametrize(
    "wrong",
    [
        {"insertTxt": {}},
        insert("1"),
        insert(1) | {"deleteContentRange": span(1, 2)},
        {"createParagraphBullets": {**span(1, 2), "bulletPreset": "STARS"}},
        {"updateTextStyle": {**span(1, 2), "textStyle": {}, "fields": "bold,strike"}},
    ],
)
def test_a_request_outside_the_discovery_document_is_a_violation(wrong):
    with pytest.raises(Violation):
        api("docs").check(wrong, {"$ref": "Request"})


@pytest.mark.parametrize("query", [{"page_size": "1"}, {"pageSize": "true"}, {"fields": "files(id,title)"}])
def test_a_query_outside_the_discovery_document_is_a_violation(query):
    method, _ = api("drive").find("GET", "https://www.googleapis.com/drive/v3/files")
    with pytest.raises(Violation):
        api("drive").check_query(method, query)


@pytest.mark.parametrize(
    "wrong",
    [*map(insert, (0, 2, 4, 10)), *({"deleteContentRange": span(1, end)} for end in (4, 7, 10))],
)
def test_an_edit_that_breaks_the_structure_fails_its_whole_batch(wrong):
    file = File("Doc", "alice")
    file.edit(insert(1, "😀"), {"insertTable": {"location": {"index": 3}, "rows": 1, "columns": 1}})
    with pytest.raises(Refused):
        file.edit({"updateTextStyle": {**span(1, 3), "textStyle": {"bold": True}, "fields": "bold"}}, wrong)
    assert not any(unit.style for unit in file.tab.units)


def test_inserted_text_takes_on_the_style_before_it():
    file = File("Doc", "alice")
    bold = {"updateTextStyle": {**span(1, 2), "textStyle": {"bold": True}, "fields": "bold"}}
    file.edit(insert(1, "a"), bold, insert(2, "b"))
    assert file.tab.units[2].style == {"bold": True}
