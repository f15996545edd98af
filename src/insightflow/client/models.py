"""The server's models."""

import builtins

from insightflow.client.transport import Resource
from insightflow.schemas.models import ModelStatus


class Models(Resource):
    def test(self) -> builtins.list[ModelStatus]:
        """Make a real call to each model, and report whether it answered. Admins only."""
        return self._transport.fetch(list[ModelStatus], "POST", "models/test")

    def list(self) -> list[ModelStatus]:
        """Which models are in use and why, with the progress of any download."""
        return self._transport.fetch(list[ModelStatus], "GET", "models")
