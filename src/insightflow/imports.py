"""Keeps the garbage collector from scanning imported modules."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_imports() -> Iterator[None]:
    """Disable collection in the block, then exclude every existing object from later collections.

    Imports allocate many objects and little garbage. Scanning them delays start-up and each full collection.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
