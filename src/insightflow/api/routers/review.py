"""Answer feedback, reviews and golden questions."""

from fastapi import APIRouter, Response

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.downloads import build_download_response
from insightflow.api.routers.conversations import Limit, Offset
from insightflow.schemas.conversations import Mark
from insightflow.schemas.evaluation import Golden, RunSummary
from insightflow.schemas.review import (
    Correction,
    DeletedReview,
    Review,
    Reviewability,
    ReviewChange,
    SavedGolden,
)

router = APIRouter(tags=["review"])


@router.put("/turns/{turn_id}/mark")
def mark_answer(services: ServicesDep, caller: CallerDep, turn_id: str, mark: Mark) -> Mark:
    """A marked answer is shown to admins, with its question."""
    return services.reviews.mark_answer(caller, turn_id, mark)


@router.delete("/turns/{turn_id}/mark", status_code=204)
def unmark_answer(services: ServicesDep, caller: CallerDep, turn_id: str) -> None:
    services.reviews.unmark_answer(caller, turn_id)


@router.get("/turns/{turn_id}/reviewability")
def get_reviewability(services: ServicesDep, caller: CallerDep, turn_id: str) -> Reviewability:
    """Whether marking the answer would show it to an admin."""
    return Reviewability(reviewable=services.reviews.is_reviewable(caller, turn_id))


@router.get("/reviews")
def list_reviews(
    services: ServicesDep,
    caller: CallerDep,
    closed: bool = False,
    marked_by: str | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> list[Review]:
    """The latest first. `marked_by` is a person's id."""
    return services.reviews.list_reviews(
        caller, closed=closed, marked_by=marked_by, limit=limit, offset=offset
    )


@router.get("/deleted-reviews")
def list_deleted_reviews(services: ServicesDep, caller: CallerDep, limit: Limit = 50) -> list[DeletedReview]:
    """Open reviews that were deleted with their conversation in the last 30 days, the latest first."""
    return services.reviews.list_deleted(caller, limit)


@router.patch("/reviews/{turn_id}")
def change_review(services: ServicesDep, caller: CallerDep, turn_id: str, change: ReviewChange) -> Review:
    return services.reviews.set_closed(caller, turn_id, change.closed)


@router.post("/reviews/{turn_id}/verified")
def save_as_verified(
    services: ServicesDep, caller: CallerDep, turn_id: str, correction: Correction
) -> Review:
    """Teach the source this query for this question, and close the review."""
    return services.reviews.save_verified(caller, turn_id, correction)


@router.post("/reviews/{turn_id}/golden")
def save_as_golden(services: ServicesDep, caller: CallerDep, turn_id: str, golden: Golden) -> Review:
    """Keep it as a golden question, in place of any with the same words, and close the review."""
    return services.reviews.save_golden(caller, turn_id, golden)


@router.get("/golden")
def list_golden(services: ServicesDep, caller: CallerDep) -> list[SavedGolden]:
    return services.golden_questions.list_questions(caller)


@router.get("/golden/export", response_class=Response)
def export_golden(services: ServicesDep, caller: CallerDep) -> Response:
    """The YAML file that `insightflow eval` reads."""
    return build_download_response("golden.yaml", services.golden_questions.export_yaml(caller))


@router.post("/golden/run", status_code=202)
def run_golden(services: ServicesDep, caller: CallerDep) -> RunSummary:
    return services.evaluations.start_run(caller, services.golden_questions.get_golden_set(caller))


@router.delete("/golden/{golden_id}", status_code=204)
def remove_golden(services: ServicesDep, caller: CallerDep, golden_id: str) -> None:
    services.golden_questions.remove_question(caller, golden_id)
