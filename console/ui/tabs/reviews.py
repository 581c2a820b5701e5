"""The Reviews tab: each session's phase and turn, and its transcript as a conversation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from console.fleet.views import ReviewDetail, ReviewView, Update
from console.fleet.wording import spell_conditions
from console.ui.kit.lines import Ink, Line, joined, paragraphs, spread
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.parts import age, bullets, clock, fact, pointer, seen_before, text, when
from console.ui.tabs.tab import Tab
from store.durations import short_age
from store.records.cases import OPERATOR, Review
from store.records.history import Message
from store.records.vocabulary import Phase, Verdict

_STAGES = (Phase.THESIS, Phase.ANTITHESIS, Phase.SYNTHESIS)


class ReviewsTab(Tab[ReviewView, ReviewDetail]):
    name = "reviews"
    empty = ("No reviews", "The monitor opens one when an agent is both stuck and unsafe.")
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
    follows = True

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
        return " ".join(filter(None, words))

    def cells(self, item: ReviewView) -> Sequence[Line]:
        review, now = item.review, self.view_state.now
        return (
            text(review.id, Ink.BOLD if review.is_open else Ink.MUTED),
            text(review.agent_id),
            status(review.phase),
            _turn(item) or text(review.outcome or review.verdict, Ink.MUTED),
            text(short_age(item.deadline - now) if item.deadline else None),
            text(review.reviewer_id, Ink.MUTED),
            age(review.opened_at, now),
            text(review.reason.replace("_", " "), Ink.MUTED),
        )

    def heading(self, item: ReviewView) -> Line:
        return joined([text(item.id, Ink.BOLD), text(item.review.agent_id), _progress(item.review)])

    def fetch(self, fleet: LiveView, item: ReviewView) -> ReviewDetail:
        return fleet.review_detail(item.review)

    def describe(self, item: ReviewView, fetched: ReviewDetail | None, width: int) -> Iterable[Line]:
        review, now = item.review, self.view_state.now
        yield from fact("Why", text(review.evidence), width)
        yield from fact("Opened", when(review.opened_at, now), width)
        if review.advisory:
            advice = text("another orchestrator runs this agent, so nothing is enforced")
            yield from fact("Advice", advice, width)
        yield from fact("Asked", text(", ".join(review.passed_over), Ink.MUTED), width)
        yield from seen_before(fetched.seen_before if fetched else (), now, width)
        for message in fetched.messages if fetched else ():
            yield ()
            yield from self._message(message, review, width)
        yield ()
        yield from self._ending(item, width)

    def _message(self, message: Message, review: Review, width: int) -> Iterator[Line]:
        """One message: the agent's at the left margin, a reviewer's indented."""
        own, argument = message.phase is Phase.THESIS or message.author == review.agent_id, message.argument
        ink = Ink.CODE if own else Ink.ACCENT
        bar = [("▎ " if own else "    ▎ ", ink)]
        room = width - len(bar[0][0])
        drafted = text("drafted by the monitor" if message.drafted else None, Ink.WARN)
        speaker = joined([text(message.author, ink | Ink.BOLD), text(message.phase, Ink.MUTED), drafted])
        verdict_ink = Ink.GOOD if argument.verdict is Verdict.RESUME else Ink.BAD
        lines = [
            spread(speaker, text(clock(message.at, self.view_state.now), Ink.MUTED), room),
            *(paragraphs(argument.reasoning, room) if argument.reasoning else ()),
            *bullets("Cause", [argument.root_cause] if argument.root_cause else (), room),
            *bullets("Concerns", argument.concerns, room, Ink.WARN),
            *bullets("Conditions", spell_conditions(argument.conditions), room),
            *fact("Verdict", text(argument.verdict, verdict_ink | Ink.BOLD), room),
        ]
        return ([*bar, *line] for line in lines)

    def _ending(self, item: ReviewView, width: int) -> Iterator[Line]:
        review, view_state = item.review, self.view_state
        if not review.is_open:
            yield from fact("Outcome", joined([status(review.phase), text(review.outcome)]), width)
            return
        yield from fact("Escalated", text(review.escalation, Ink.BAD), width)
        left = text(f"{short_age(item.deadline - view_state.now)} left", Ink.MUTED) if item.deadline else ()
        ways = [
            pointer(view_state, "assign-reviewer", "assigns a reviewer"),
            pointer(view_state, "verdict", "gives the verdict"),
        ]
        yield from fact("Turn", joined([_turn(item), left, *(ways if item.turn == OPERATOR else ())]), width)

    def when_empty(self) -> Sequence[Line]:
        by_hand = pointer(self.view_state, "assign-reviewer", "on a stuck agent opens one by hand.")
        return [*super().when_empty(), by_hand]


def _turn(view: ReviewView) -> Line:
    return text("yours", Ink.WARN | Ink.BOLD) if view.turn == OPERATOR else text(view.turn)


def _progress(review: Review) -> Line:
    if review.phase not in _STAGES:
        return status(review.phase)
    stages = (status(stage) if stage is review.phase else text(stage, Ink.MUTED) for stage in _STAGES)
    return joined(stages, (" › ", Ink.FAINT))
