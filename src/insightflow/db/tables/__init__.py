"""The store's tables, one module per feature. Importing the package registers them all."""

from importlib import import_module
from pkgutil import iter_modules

from insightflow.db.tables.base import metadata

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["metadata"]
