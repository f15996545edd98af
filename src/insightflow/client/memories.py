"""The caller's long-term memories."""

import builtins

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.memory import Memory, MemoryText


class Memories(Resource):
    def edit(self, memory_id: str, text: str) -> Memory:
        change = MemoryText.model_construct(text=text)
        return self._transport.fetch(Memory, "PATCH", build_path("memories", memory_id), change)

    def delete(self, memory_id: str) -> None:
        self._transport.send("DELETE", build_path("memories", memory_id))

    def undo(self, memory_id: str) -> builtins.list[Memory]:
        """Restore and return the memories that `memory_id` replaced."""
        return self._transport.fetch(list[Memory], "POST", build_path("memories", memory_id, "undo"))

    def list(self) -> list[Memory]:
        return self._transport.fetch(list[Memory], "GET", "memories")
