"""Who may use which database, collection, document, dashboard and kind of action."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from insightflow.schemas.actions import Strict
from insightflow.schemas.answers import Query

GrantKind = Literal["database", "collection", "document", "action", "dashboard"]


class TableRule(Strict):
    hidden_columns: list[str] = Field([], max_length=2000)
    row_filter: str | None = Field(
        None, max_length=10_000, description="A SQL condition, such as `region = :user.region`."
    )


class NewGrant(Strict):
    kind: GrantKind
    name: str = Field(
        description="Of the database, collection or kind of action. A document's or dashboard's name or id."
    )
    person: str | None = Field(None, description="An id or an email address.")
    group: str | None = Field(None, description="An id or a name.")
    everyone: bool = False
    tables: dict[str, TableRule] | None = Field(
        None,
        min_length=1,
        description="Restricts a database grant to these tables. Unset, an existing restriction stays.",
    )
    unrestricted: bool = Field(False, description="Removes the restriction of an existing grant.")

    @model_validator(mode="after")
    def _require_one_holder(self) -> Self:
        if bool(self.person) + bool(self.group) + self.everyone != 1:
            raise ValueError("give one of `person`, `group` and `everyone`")
        return self

    @model_validator(mode="after")
    def _validate_restriction(self) -> Self:
        if self.tables and (self.kind != "database" or self.unrestricted):
            raise ValueError("`tables` needs the kind `database`, and excludes `unrestricted`")
        return self


class Grant(BaseModel):
    id: str
    kind: GrantKind
    name: str
    target: str = Field(description="The id of a database, document or dashboard, and otherwise the name.")
    person_id: str | None
    group_id: str | None
    holder: str = Field(description="The person's or group's name, or `Everyone` if both ids are null.")
    created_at: datetime
    tables: dict[str, TableRule] | None = Field(None, description="Null if the grant is unrestricted.")


class ViewAsRequest(Strict):
    source: str
    person: str = Field(description="An id or an email address.")
    sql: str | None = Field(None, max_length=100_000, description="A query to run with their access.")


class TableAccessSummary(BaseModel):
    name: str
    columns: list[str]
    rows: int | None = Field(description="An estimate.")
    is_filtered: bool = Field(description="Also true of a view that reads a filtered table.")
    row_filter: str | None = Field(description="The filters of their grants, with their attributes' values.")
    error: str | None = Field(description="Why their queries on the table are refused.")


class UserView(BaseModel):
    """A source as one user sees it."""

    tables: list[TableAccessSummary]
    query: Query | None
