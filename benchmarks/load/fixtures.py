"""Test users, each with a private database, and a scripted model.

Each user's data contains a unique canary, `mark`, whose appearance elsewhere reveals a leak.
"""

import re
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass

from insightflow.agents.executor.drafts import SYSTEM_PROMPT
from tests.support.people import register_user

CANARY_PATTERN = re.compile(r"mark\d+x")
MODEL_SECONDS = 0.05
VERSE = (
    "The parcel waits beside the door, and rain comes down on roof and floor, as it has often done before."
)


@dataclass(frozen=True)
class LoadUser:
    mark: str
    token: str


def create_users(cluster, count):
    owner, people = cluster.replicas[0], []
    cluster.model.reply_when("", generate_reply)
    cluster.model.auxiliary["routing"].default = route_message
    for number in range(count):
        mark, name = f"mark{number}x", f"depot{number}"
        with closing(sqlite3.connect(path := cluster.directory / f"{name}.sqlite")) as depot:
            depot.executescript(f"CREATE TABLE parcels (label TEXT); INSERT INTO parcels VALUES ('{mark}');")
        owner.connect(name, path)
        joined = register_user(owner, f"Member {number}")
        joined.http.close()
        for kind, target in (("database", name), ("action", "email")):
            owner.call("POST", "grants", json={"kind": kind, "name": target, "person": joined.id})
        people.append(LoadUser(mark, joined.token))
    return people


def route_message(prompt):
    message = prompt.rpartition("Message: ")[2]
    intent = "action" if message.startswith("Email") else "general" if "poem" in message else "question"
    return {"intent": intent}


def generate_reply(prompt):
    time.sleep(MODEL_SECONDS)
    if prompt.startswith(SYSTEM_PROMPT):
        text = prompt.rpartition(": ")[2]
        return {"actions": [{"kind": "email", "to": ["depot@example.com"], "subject": text, "body": text}]}
    marks = " ".join(sorted(set(CANARY_PATTERN.findall(prompt))))
    if "Update the summary" in prompt:
        return f"They spoke of {marks}."
    if "SQL" in prompt[:200]:
        return "SELECT label FROM parcels"
    return f"For {marks}. {VERSE}"
