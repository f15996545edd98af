"""The request for a dashboard's tile questions, and the type of its reply."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, create_model

DASHBOARD_REQUEST = """\
Plan a dashboard for the message below, in its language: a short name, and up to {max_tiles} questions that \
one query each can answer from the listed columns. Begin with one total, then a trend, then breakdowns. Name \
a period only if the message does. Reply like this: {{"name": "Fleet use", "tiles": [\
{{"source": "fleet", "question": "How many trips were there?"}}, \
{{"source": "fleet", "question": "What distance was driven in each month?"}}, \
{{"source": "fleet", "question": "How many trips did each depot make, by van type?"}}]}}"""


class PlannedTile(BaseModel):
    source: str
    question: str


class DashboardPlan(BaseModel):
    name: str
    tiles: list[PlannedTile]


def constrain_dashboard_plan(source_names: Sequence[str], max_tiles: int) -> type[DashboardPlan]:
    """Constrain only the JSON schema, so that a server that ignores it still returns a usable plan."""
    source = (str, Field(json_schema_extra={"enum": [*source_names]}))
    tile_type = create_model("PlannedTile", __base__=PlannedTile, source=source)
    limits = Field(json_schema_extra={"minItems": 1, "maxItems": max_tiles})
    return create_model("DashboardPlan", __base__=DashboardPlan, tiles=(list[tile_type], limits))
