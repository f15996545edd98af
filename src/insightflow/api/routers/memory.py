"""The caller's memories."""

from fastapi import APIRouter

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.schemas.memory import Memory, MemoryText

router = APIRouter(prefix="/memories", tags=["memory"])


@router.get("")
def list_memories(services: ServicesDep, caller: CallerDep) -> list[Memory]:
    return services.memories.list_memories(caller)


@router.patch("/{memory_id}")
def edit_memory(services: ServicesDep, caller: CallerDep, memory_id: str, body: MemoryText) -> Memory:
    return services.memories.update_memory(caller, memory_id, body.text)


@router.post("/{memory_id}/undo")
def undo_memory_replacement(services: ServicesDep, caller: CallerDep, memory_id: str) -> list[Memory]:
    """Restore and return the memories that this one replaced. This one stays too."""
    return services.memories.undo_replacement(caller, memory_id)


@router.delete("/{memory_id}", status_code=204)
def forget_memory(services: ServicesDep, caller: CallerDep, memory_id: str) -> None:
    services.memories.delete_memory(caller, memory_id)
