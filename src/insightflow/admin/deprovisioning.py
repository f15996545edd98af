"""Stops a disabled user's work, and deletes a removed user's data."""

from dataclasses import dataclass

from insightflow.actions.service import ActionService
from insightflow.admin.repository import user_data
from insightflow.auth.callers import Caller
from insightflow.auth.users import UserService
from insightflow.conversations.service import ConversationService
from insightflow.dashboards.repository import delete_user_dashboards
from insightflow.db.store import Store
from insightflow.documents.service import DocumentService
from insightflow.evaluation.service import EvaluationService
from insightflow.memory.service import MemoryService
from insightflow.research.digests import DigestService
from insightflow.schemas.people import Person, PersonChange


@dataclass(frozen=True)
class UserDeprovisioner:
    store: Store
    people: UserService
    conversations: ConversationService
    documents: DocumentService
    memories: MemoryService
    digests: DigestService
    actions: ActionService
    evaluations: EvaluationService

    def update_user(self, caller: Caller, person: str, change: PersonChange) -> Person:
        """Also withdraws actions that the user may no longer propose. Disabling cancels their turns."""
        changed = self.people.update_user(caller, person, change)
        if change.disabled:
            with self.store.read() as connection:
                turn_ids = user_data.list_unfinished_turn_ids(connection, changed.id)
            for turn_id in turn_ids:
                self.conversations.cancel_turn(Caller(changed.id), turn_id)
        self.actions.withdraw_unauthorized_actions()
        return changed

    def remove_user(self, caller: Caller, person: str) -> None:
        """Disables the account first and erases it last, so that a failed removal can be retried."""
        user = Caller(self.update_user(caller, person, PersonChange(disabled=True)).id)
        with self.store.write() as connection:
            user_data.delete_schedules(connection, user.id)
            delete_user_dashboards(connection, user.id)
            owned = user_data.get_owned_ids(connection, user.id)
        # These also have files, vectors or checkpoints, so their services delete them.
        for ids, delete in (
            (owned.conversations, self.conversations.delete_conversation),
            (owned.memories, self.memories.delete_memory),
            (owned.digests, self.digests.delete_digest),
        ):
            for record_id in ids:
                delete(user, record_id)
        self.evaluations.redact_runs(user.id)
        self.documents.delete_private_documents(caller, user.id)
        self.people.erase_user(caller, user.id)
