"""The sample company."""

from insightflow.client.transport import Resource
from insightflow.schemas.welcome import SampleState


class Sample(Resource):
    def state(self) -> SampleState:
        return self._transport.fetch(SampleState, "GET", "sample")

    def add(self) -> SampleState:
        """Returns before the sample documents are indexed."""
        return self._transport.fetch(SampleState, "PUT", "sample")

    def remove(self) -> None:
        self._transport.send("DELETE", "sample")
