"""The Reviews tab: each review's phase and turn."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.review_wording import REASON_NAMES, STAGE_NAMES
from console.fleet.views import ReviewDetail, ReviewView, Update
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.parts import age, pointer, text
from console.ui.tabs.review_detail import describe_review
from console.ui.tabs.tab import Tab
from store.durations import short_age
from store.records.cases import OPERATOR, Review
from store.records.vocabulary import Phase


class ReviewsTab(Tab[ReviewView, ReviewDetail]):
    name = "reviews"
    empty = ("No reviews", "The monitor opens one when a stuck agent cannot safely be resumed.")
    columns = (
        Column("REVIEW"),
        Column("AGENT", most=20),
        Column("PHASE"),
        Column("TURN / OUTCOME", least=16, stretches=True),
        Column("LEFT", right=True),
        Column("REVIEWER", most=20, spare=1),
        Column("AGE", right=True, spare=2),
        Column("REASON", spare=3),
    )
    hints = ("assign-reviewer", "verdict", "logs")
    share_below = 0.7

    def changes(self, update: Update) -> Mapping[str, ReviewView | None]:
        return update.reviews

    def order(self, item: ReviewView) -> Order:
        review = item.review
        return not review.is_open, review.phase is not Phase.ESCALATED, -review.opened_at.timestamp()

    def is_problem(self, item: ReviewView) -> bool:
        return item.review.is_open

    def agent_of(self, item: ReviewView) -> str:
        return item.review.agent_id

    def searched(self, item: ReviewView) -> str:
        review = item.review
        words = (review.id, review.agent_id, review.reviewer_id, review.phase, review.reason, review.verdict)
        return " ".join(
            filter(None, (*words, STAGE_NAMES.get(review.phase), REASON_NAMES.get(review.reason)))
        )

    def cells(self, item: ReviewView) -> Sequence[Line]:
        review, now = item.review, self.view_state.now
        return (
            text(review.id, Ink.BOLD if review.is_open else Ink.MUTED),
            text(review.agent_id),
            _phase(review.phase),
            _turn(item) or text(review.outcome or review.verdict, Ink.MUTED),
            text(short_age(item.deadline - now) if item.deadline else None),
            text(review.reviewer_id, Ink.MUTED),
            age(review.opened_at, now),
            text(REASON_NAMES.get(review.reason, review.reason), Ink.MUTED),
        )

    def heading(self, item: ReviewView) -> Line:
        return joined([text(item.id, Ink.BOLD), text(item.review.agent_id), _progress(item.review)])

    def fetch(self, fleet: LiveView, item: ReviewView) -> ReviewDetail:
        return fleet.review_detail(item.review)

    def describe(self, item: ReviewView, fetched: ReviewDetail | None, width: int) -> Iterable[Line]:
        return describe_review(item, fetched, self.view_state, width)

    def when_empty(self) -> Sequence[Line]:
        by_hand = pointer(self.view_state, "assign-reviewer", "on a stuck agent opens one by hand.")
        return [*super().when_empty(), by_hand]


def _turn(view: ReviewView) -> Line:
    return text("yours", Ink.WARN | Ink.BOLD) if view.turn == OPERATOR else text(view.turn)


def _phase(phase: Phase) -> Line:
    glyph, (word, ink) = status(phase)
    return [glyph, (STAGE_NAMES.get(phase, word), ink)]


def _progress(review: Review) -> Line:
    if review.phase not in STAGE_NAMES:
        return status(review.phase)
    stages = (
        _phase(stage) if stage is review.phase else text(name, Ink.MUTED)
        for stage, name in STAGE_NAMES.items()
    )
    return joined(stages, (" › ", Ink.FAINT))
