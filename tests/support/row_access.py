"""A data source service without an App, and users with restricted grants on its sources."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from uuid import uuid4

from insightflow.admin.repository.grants import GrantKey, insert_grant, set_restriction
from insightflow.auth.callers import OWNER
from insightflow.auth.repository import attributes, groups
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.grants import TableRule
from insightflow.settings import Settings
from tests.support.people import insert_user


@dataclass
class RestrictedSources:
    settings: Settings
    store: Store
    databases: DataSourceService

    def create_user(self, source, *grants, **user_attributes):
        """Each of `grants` maps a table to a row filter or a `TableRule`, and is held by a new group."""
        user = insert_user(self.store, uuid4().hex)
        target, keeper = self.databases.get_grant_target(OWNER, source)
        for tables in grants:
            rules = {
                name: rule if isinstance(rule, TableRule) else TableRule(row_filter=rule)
                for name, rule in tables.items()
            }
            restriction = self.databases.restrictions.build_restriction(OWNER, source, rules)
            with self.store.write() as connection:
                key = GrantKey("database", target, keeper, None, groups.insert_group(connection, uuid4().hex))
                groups.set_membership(self.store, connection, key.group_id, user.id, is_member=True)
                insert_grant(self.store, connection, key)
                set_restriction(connection, key.id, restriction)
        with self.store.write() as connection:
            attributes.update_attributes(connection, user.id, user_attributes)
        return user


@contextmanager
def open_restricted_sources(home):
    settings = Settings(_env_file=None, home=home)
    with (
        closing(Store(settings)) as store,
        closing(JobQueue(store)) as jobs,
        closing(DataSourceService(settings, store, Vault(home), jobs)) as databases,
    ):
        yield RestrictedSources(settings, store, databases)
