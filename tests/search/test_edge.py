import subprocess
import sys
from contextlib import closing
from uuid import uuid4

import numpy as np
import psutil
import pytest

from insightflow.errors import Unavailable
from insightflow.search.base import Point
from insightflow.search.edge import EdgeIndex


@pytest.fixture
def index(tmp_path):
    with closing(EdgeIndex(tmp_path / "index")) as index:
        index.create("notes", 8, ["file"])
        yield index


def test_a_killed_child_is_replaced_and_has_lost_nothing(index, tmp_path):
    for _ in range(2):
        index.add("notes", [Point(str(uuid4()), "gate", {"file": "a"})])
        (child,) = [p for p in psutil.Process().children() if str(tmp_path / "index") in p.cmdline()]
        child.kill()
        child.wait()
    assert len(index.search("notes", "gate", None, limit=5, where={"file": ["a"]}).keyword) == 2


def test_the_child_exits_with_a_killed_parent(tmp_path):
    program = (
        "import sys, pathlib; from insightflow.search.edge import EdgeIndex;"
        "index = EdgeIndex(pathlib.Path(sys.argv[1])); print(index.list_collections(), flush=True); input()"
    )
    command = [sys.executable, "-c", program, str(tmp_path / "index")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"[]\n"
        parent.kill()
    # The child holds the directory's lock until it exits.
    with closing(EdgeIndex(tmp_path / "index")) as successor:
        assert successor.list_collections() == []


@pytest.mark.parametrize("others", [0, 50])
def test_a_deleted_vector_is_gone_from_the_disk(index, tmp_path, others):
    secret = np.array([0.5, -0.5, 0, 0, 0.5, 0, -0.5, 0], dtype=np.float32)

    def on_disk():
        files = [path for path in (tmp_path / "index").rglob("*") if path.is_file()]
        return any(secret.tobytes() in path.read_bytes() for path in files)

    index.add("notes", [Point(str(uuid4()), "gate", {"file": "a"}, secret)])
    index.add("notes", [Point(str(uuid4()), "lunch", {"file": "b"}) for _ in range(others)])
    assert on_disk()
    index.delete("notes", {"file": ["a"]})
    assert not on_disk()


def test_a_missing_collection_is_named(index):
    with pytest.raises(Unavailable, match="no collection named other"):
        index.count("other")
