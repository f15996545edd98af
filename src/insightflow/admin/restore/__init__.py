"""Restores a backup into an empty home directory. It needs no server."""

from insightflow.admin.restore.service import restore_home

__all__ = ["restore_home"]
