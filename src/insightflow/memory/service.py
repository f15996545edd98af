"""Stores, replaces and recalls each user's memories."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from insightflow.auth.callers import Caller
from insightflow.auth.masking import mask_sensitive_values
from insightflow.db.store import Store
from insightflow.errors import InvalidInput, NotFound, TooLarge
from insightflow.llm.chat import Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tokens import estimate_tokens
from insightflow.memory.replacement import AGENT, select_replaced
from insightflow.memory.repository import MemoryRepository
from insightflow.memory.search import MemorySearch
from insightflow.schemas.memory import MAX_MEMORY_LENGTH, Memory
from insightflow.search.base import Index

MAX_MEMORY_COUNT = 500
CONFIRMATION_PREFIX = "I will remember: "


class MemoryService:
    def __init__(self, store: Store, models: LLMGateway, index: Index) -> None:
        self._locks, self._models = store.locks, models
        self._repository = MemoryRepository(store)
        self._search = MemorySearch(store, models, index)

    def list_memories(self, caller: Caller) -> list[Memory]:
        """Newest first."""
        return self._repository.list_by_owner(caller.id)

    def list_by_ids(self, caller: Caller, ids: Sequence[str]) -> list[Memory]:
        return [memory for memory in self.list_memories(caller) if memory.id in ids] if ids else []

    def add_memory(self, caller: Caller, text: str, scope: Scope) -> str:
        """Store `text` in place of the memories that it supersedes, and return the message for the user.

        Idempotent. Raises InvalidInput for a secret, and TooLarge at a limit.
        """
        _validate_text(text)
        candidates = self.recall_memories(caller, text, self._models.get_profile(AGENT).context_budget)
        is_known = any(memory.text == text for memory in candidates)
        superseded = [] if is_known else select_replaced(self._models, text, candidates, scope)
        with self._lock_owner(caller):
            stored = self.list_memories(caller)
            if any(memory.text == text for memory in stored):
                return f"{CONFIRMATION_PREFIX}{text}"
            # The lock was not held during the model call: a memory edited meanwhile is not replaced.
            replaced = [memory for memory in superseded if memory in stored]
            _validate_count(len(stored) - len(replaced) + 1)
            self._search.remove_memories([memory.id for memory in replaced])
            self._repository.add_memory(caller.id, text, replaced)
        lines = [f"{CONFIRMATION_PREFIX}{text}", *(f"It replaces: {memory.text}" for memory in replaced)]
        return "\n\n".join([*lines, "You can undo that under Memories."] if replaced else lines)

    def recall_memories(self, caller: Caller, question: str, token_budget: int) -> list[Memory]:
        """Oldest first: every memory if all fit `token_budget`, otherwise those that rank best."""
        stored = self.list_memories(caller)[::-1]
        if sum(estimate_tokens(memory.text) for memory in stored) <= token_budget:
            return stored
        with self._lock_owner(caller):
            ranked = self._search.rank_memories(caller.id, self.list_memories(caller), question)
        selected = []
        for memory in ranked:
            if (token_count := estimate_tokens(memory.text)) <= token_budget:
                selected.append(memory)
                token_budget -= token_count
        return sorted(selected, key=lambda memory: memory.created_at)

    def update_memory(self, caller: Caller, memory_id: str, text: str) -> Memory:
        _validate_text(text)
        with self._lock_owner(caller):
            memory = self._get_memory(caller, memory_id)
            self._search.remove_memories([memory_id])
            self._repository.update_text(memory_id, text)
        return memory.model_copy(update={"text": text})

    def delete_memory(self, caller: Caller, memory_id: str) -> None:
        with self._lock_owner(caller):
            self._get_memory(caller, memory_id)
            self._search.remove_memories([memory_id])
            self._repository.delete_memory(memory_id)

    def undo_replacement(self, caller: Caller, memory_id: str) -> list[Memory]:
        """Restore and return the memories that `memory_id` replaced. That memory stays too."""
        with self._lock_owner(caller):
            replaced = self._get_memory(caller, memory_id).replaces
            stored = [memory.text for memory in self.list_memories(caller)]
            missing = [text for text in replaced if text not in stored]
            _validate_count(len(stored) + len(missing))
            self._repository.restore_replaced(caller.id, memory_id, missing)
            return [memory for memory in self.list_memories(caller) if memory.text in replaced]

    def _get_memory(self, caller: Caller, memory_id: str) -> Memory:
        if not (matches := self.list_by_ids(caller, [memory_id])):
            raise NotFound("There is no such memory. It may have been deleted.")
        return matches[0]

    def _lock_owner(self, caller: Caller) -> AbstractContextManager[object]:
        return self._locks.acquire(f"memories:{caller.id}")


def _validate_text(text: str) -> None:
    if len(text) > MAX_MEMORY_LENGTH:
        raise TooLarge(f"A memory can have at most {MAX_MEMORY_LENGTH} characters, so I will not keep that.")
    if mask_sensitive_values(text) != text:
        raise InvalidInput(
            "That looks like a password, a card number or a personal id, so I will not keep it."
        )


def _validate_count(memory_count: int) -> None:
    if memory_count > MAX_MEMORY_COUNT:
        raise TooLarge(f"You can have at most {MAX_MEMORY_COUNT} memories. Delete some first.")
