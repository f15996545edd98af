"""The child process. It parses one part for each message, which gives the parent backpressure."""

import os
import pickle
import sys
from collections.abc import Iterator
from queue import SimpleQueue
from threading import Thread

from insightflow.documents.parsers.blocks import ParseRequest, Part
from insightflow.documents.parsers.formats import describe_error, parse_file


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keeps library output out of the reply stream
    messages: SimpleQueue[ParseRequest | None] = SimpleQueue()
    Thread(target=_read_requests, args=(messages,), daemon=True).start()
    parts: Iterator[Part] = iter(())
    while True:
        reply: Part | str | None
        try:
            if request := messages.get():
                parts = parse_file(request)
            reply = next(parts, None)
        except Exception as error:  # the libraries raise many types for a damaged file
            reply = describe_error(error)
        pickle.dump(reply, replies)
        replies.flush()


def _read_requests(messages: SimpleQueue[ParseRequest | None]) -> None:
    """Exits as soon as the parent closes stdin, even in the middle of a page."""
    try:
        while True:
            messages.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
