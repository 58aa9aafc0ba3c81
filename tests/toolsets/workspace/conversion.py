"""The conversions against a fake file, without a server between them."""

from tests.toolsets.workspace.fake.discovery import api
from tests.toolsets.workspace.fake.google import File
from toolbarn.toolsets.workspace.convert import to_requests
from toolbarn.toolsets.workspace.convert.from_document import read_body
from toolbarn.toolsets.workspace.convert.from_markdown import parse


def edited(file, requests):
    api("docs").check({"requests": requests}, {"$ref": "BatchUpdateDocumentRequest"})
    file.edit(*requests)
    return file


def created(markdown):
    return edited(File("Doc", "alice"), to_requests.fill(parse(markdown).blocks))


def body_of(file):
    return read_body(file.tab.to_json())
