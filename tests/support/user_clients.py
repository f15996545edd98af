"""Creates users with Python clients on a running server, and uploads their documents."""

from insightflow.client import Client
from tests.support.people import register_user
from tests.support.server import wait_until


def create_user_with_client(stack, server, name, role="member"):
    person = register_user(server, name, role)
    person.client = stack.enter_context(Client(server.url, person.token))
    return person


def upload_and_wait(person, name, text, **fields):
    added = person.call("POST", "documents", files={"file": (name, text.encode())}, data=fields)

    def get_if_complete():
        document = person.call("GET", f"documents/{added['id']}")
        assert document["status"] != "failed", document
        return document["status"] == "complete" and document

    return wait_until(get_if_complete)


def clear_user_data(*people):
    """Revoke the grants and delete the uploads of each of `people`."""
    for person in people:
        for grant in person.call("GET", "grants"):
            person.call("DELETE", f"grants/{grant['id']}")
        for document in person.call("GET", "documents"):
            if document["keeper"] and document["can_manage"]:
                person.call("DELETE", f"documents/{document['id']}")
