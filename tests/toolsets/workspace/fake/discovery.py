"""Holds requests and replies to Google's own discovery documents, which ship in google-api-python-client."""

import json
import re
from functools import cache

from googleapiclient.discovery_cache import get_static_doc

TYPES = {"string": str, "integer": int, "number": (int, float), "boolean": bool, "array": list, "object": dict}


class Violation(Exception):
    """Something that Google's API does not have."""


class Api:
    def __init__(self, name, version):
        self.document = json.loads(get_static_doc(name, version))
        self.schemas = self.document["schemas"]
        self.methods = list(_methods(self.document))

    def find(self, verb, url):
        """The method that serves the URL, and the values in its path."""
        for method in self.methods:
            template = re.escape(self.document["baseUrl"] + method["path"])
            pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/:]+)", template)
            if method["httpMethod"] == verb and (found := re.fullmatch(pattern, url)):
                return method, found.groupdict()
        return None

    def check_query(self, method, query):
        known = self.document["parameters"] | method.get("parameters", {})
        for name, text in query.items():
            if name not in known or known[name].get("deprecated"):
                raise Violation(f"{method['id']} has no parameter {name}")
            self.check(text if known[name]["type"] == "string" else json.loads(text), known[name], name)
        if "fields" in query:
            self._check_mask(query["fields"], method["response"]["$ref"])

    def check(self, value, schema, path="body"):
        name = schema.get("$ref")
        schema = self.schemas[name] if name else schema
        if not isinstance(value, TYPES[schema["type"]]) or isinstance(value, bool) != (schema["type"] == "boolean"):
            raise Violation(f"{path} must be {schema['type']}")
        if "enum" in schema and value not in schema["enum"]:
            raise Violation(f"{path} cannot be {value}")
        if name == "Request" and len(value) != 1:
            raise Violation(f"{path} must be one kind of request")
        if name in ("UpdateTextStyleRequest", "UpdateParagraphStyleRequest"):
            self._check_mask(value["fields"], name.removeprefix("Update").removesuffix("Request"))
        if isinstance(value, list):
            for index, item in enumerate(value):
                self.check(item, schema["items"], f"{path}[{index}]")
        if isinstance(value, dict):
            for key, item in value.items():
                field = schema.get("properties", {}).get(key) or schema.get("additionalProperties")
                if field is None:
                    raise Violation(f"{path} has no field {key}")
                self.check(item, field, f"{path}.{key}")

    def _check_mask(self, mask, name):
        for field, inner in re.findall(r"([^,()]+)(?:\((.*?)\))?", mask):
            if field != "*" and field not in self.schemas[name]["properties"]:
                raise Violation(f"{name} has no field {field}")
            if inner:
                self._check_mask(inner, self.schemas[name]["properties"][field]["items"]["$ref"])


@cache
def api(name):
    versions = {"docs": "v1", "drive": "v3", "oauth2": "v2", "gmail": "v1", "calendar": "v3", "sheets": "v4"}
    return Api(name, versions[name])


def _methods(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from _methods(inner)
