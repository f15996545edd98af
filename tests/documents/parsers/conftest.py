from itertools import count

import pytest

from insightflow.documents.chunking import Chunker
from insightflow.documents.names import get_file_kind
from insightflow.documents.parsers import formats
from insightflow.documents.parsers.blocks import ParseRequest
from insightflow.schemas.documents import FORMATS


@pytest.fixture
def create_request(tmp_path):
    numbers = count()

    def build_request(name, content, max_pages=100, max_unpacked=10**8):
        directory = tmp_path / str(next(numbers))
        directory.mkdir()
        (directory / "original").write_bytes(content.encode() if isinstance(content, str) else content)
        return ParseRequest(
            directory / "original", get_file_kind(name), directory, FORMATS, max_pages, max_unpacked
        )

    return build_request


@pytest.fixture
def parse_parts(create_request):
    return lambda *file, **limits: list(formats.parse_file(create_request(*file, **limits)))


@pytest.fixture
def read_chunks(parse_parts):
    """Returns a function that chunks a file, counting one token for each word."""

    def read_chunks(name, content, limit=200):
        chunker = Chunker(lambda text: len(text.split()), limit)
        return [chunk for part in parse_parts(name, content) for chunk in chunker.split_part(part)]

    return read_chunks


@pytest.fixture
def read_text(read_chunks):
    return lambda name, content: "\n".join(chunk.text for chunk in read_chunks(name, content))


@pytest.fixture
def read_warnings(parse_parts):
    return lambda *file, **limits: [part.warning for part in parse_parts(*file, **limits) if part.warning]
