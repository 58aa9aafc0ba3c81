import pytest

from tests.support.function import ROOT


@pytest.fixture
def toolsets():
    return [str(ROOT / "samples/notes.py")]


def test_notes_are_added_listed_and_deleted_by_their_owner_only(tools):
    added = sorted((tools.call("add_note", text=text)["note"] for text in "ab"), key=lambda note: note["id"])
    first = tools.call("list_notes", limit=1)
    assert first["notes"] + tools.call("list_notes", cursor=first["next_cursor"])["notes"] == added

    bob = tools.as_user("bob")
    assert bob.call("list_notes")["total"] == 0
    assert bob.error("delete_note", note_id=added[0]["id"])["name"] == "NOT_FOUND"

    tools.call("delete_note", note_id=added[0]["id"], dry_run=True)
    assert tools.call("delete_note", note_id=added[1]["id"])["note"] == added[1]
    assert tools.call("list_notes")["notes"] == added[:1]
