"""Simulates a full disk for one process."""

import resource
from contextlib import contextmanager


@contextmanager
def simulate_full_disk(pid, max_bytes):
    """Writes by `pid` fail beyond the first `max_bytes` of any file."""
    original_limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (max_bytes, original_limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, original_limits)
