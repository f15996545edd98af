"""Reports an optional dependency that is not installed."""

from importlib.util import find_spec

from insightflow.errors import Unavailable


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise Unavailable(
            f"The {extra} extra is not installed. In InsightFlow's clone, run "
            f"`uv tool install --force --python 3.14 '.[{extra}]'`, then restart InsightFlow."
        )
