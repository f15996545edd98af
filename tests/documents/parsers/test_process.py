import os

import psutil
import pytest

from insightflow.documents.parsers.process import ParserProcess
from insightflow.errors import InvalidInput, TooLarge


def list_parser_processes():
    return [child for child in psutil.Process().children() if "parsers.worker" in " ".join(child.cmdline())]


def get_texts(reader, request, check=lambda: None):
    return [block.text for part in reader.parse_file(request, check) for block in part.blocks]


@pytest.fixture
def blocking_request(create_request):
    request = create_request("a.txt", "")
    request.path.unlink()
    os.mkfifo(request.path)
    return request


def test_the_child_process_is_reused_and_stopped_on_exit(create_request):
    with ParserProcess(60, 1000) as reader:
        assert get_texts(reader, create_request("a.txt", "one")) == ["one"]
        [child] = list_parser_processes()
        assert get_texts(reader, create_request("b.txt", "two")) == ["two"]
        assert list_parser_processes() == [child]
    assert list_parser_processes() == []


def test_a_file_that_hangs_times_out(blocking_request):
    with ParserProcess(0.3, 1000) as reader:
        with pytest.raises(TooLarge, match=r"no progress for 0\.3 seconds"):
            get_texts(reader, blocking_request)
        assert list_parser_processes() == []


def test_a_file_that_takes_too_much_memory_is_aborted(blocking_request):
    with ParserProcess(60, 5) as reader, pytest.raises(TooLarge, match="more than 5 MB of memory"):
        get_texts(reader, blocking_request)


def test_a_crash_fails_only_the_file_that_was_being_read(blocking_request, create_request):
    with ParserProcess(60, 1000) as reader:
        with pytest.raises(InvalidInput, match="crashed"):
            get_texts(reader, blocking_request, lambda: [child.kill() for child in list_parser_processes()])
        assert get_texts(reader, create_request("b.txt", "two")) == ["two"]
