"""CloudFormation's side of a custom resource."""

import json
from contextlib import contextmanager

from tests.support.issuer import http_server


@contextmanager
def answers(refusals=0):
    """Yields a response URL, and the list of what is put there. The first few attempts can be refused."""
    received, statuses = [], [500] * refusals

    def receive(request, body):
        if statuses:
            return statuses.pop(), {}
        if request.command != "PUT" or request.headers["content-type"] or len(body) > 4096:
            return 403, {}
        received.append(json.loads(body))
        return 200, {}

    with http_server(receive) as origin:
        yield f"{origin}/answer?signature=1", received


def resource_event(url, request, kind="Custom::Migration", version=1, old_version=1, **properties):
    function = "arn:aws:lambda:us-east-1:123456789012:function:migrate"
    event = {
        "RequestType": request,
        "ResponseURL": url,
        "StackId": "the-stack",
        "RequestId": "the-request",
        "LogicalResourceId": kind.removeprefix("Custom::"),
        "ResourceType": kind,
        "ResourceProperties": properties or {"Version": f"{function}:{version}"},
    }
    if request != "Create":
        event["PhysicalResourceId"] = event["LogicalResourceId"]
    if request == "Update":
        event["OldResourceProperties"] = {"Version": f"{function}:{old_version}"}
    return event
