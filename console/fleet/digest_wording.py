"""The digest as Markdown for a handover, and as one line."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from console.fleet.digest import Digest, OpenMatter, PastOutage
from console.fleet.money import spell_cost
from console.fleet.outages import changes_among
from console.fleet.wording import counted, some, spell_conditions, spell_crash, spell_diagnosis
from store.durations import short_age
from store.records.cases import Review
from store.records.history import Event
from store.times import local_hour
from store.workspace.markdown import code, inline

_MOST_ITEMS = 25
_MOST_SPENDERS = 8
_MOST_DETAILS = 3
_SPEND_KEPT_BY = timedelta(hours=1)
"""The cost of a shorter stretch would be that of its whole hour."""


def digest_line(digest: Digest) -> str | None:
    """None if nothing happened. A case that merely stayed open is no news."""
    outages = [
        each for each in digest.outages if each.closed_at or each.incidents[-1].opened_at >= digest.since
    ]
    reviews = [each for each in digest.reviews if each.closed_at or each.opened_at >= digest.since]
    lasting = sum(outage.closed_at is None for outage in outages)
    how = f" ({lasting:,} not over)" if lasting else " (over)"
    crashes = sum(map(len, digest.crashes.values()))
    parts = (
        outages and counted(len(outages), "outage") + how,
        crashes and counted(crashes, "crash"),
        reviews and counted(len(reviews), "review"),
        digest.actions and counted(len(digest.actions), "action"),
        digest.tasks_done and f"{counted(len(digest.tasks_done), 'task')} done",
        spell_cost(digest.total) if digest.until - digest.since >= _SPEND_KEPT_BY else None,
    )
    return ", ".join(part for part in parts if isinstance(part, str)) or None


def digest_markdown(digest: Digest, name: str) -> str:
    return _HandoverText(digest).text(name)


def _quoted(words: str) -> str:
    """A handover gets pasted into chats, where an agent's `@everyone` would ring."""
    return re.sub(r"(?<!\w)@(?=\w)", "＠", inline(words))


class _HandoverText:
    def __init__(self, digest: Digest) -> None:
        self._digest = digest

    def text(self, name: str) -> str:
        digest = self._digest
        since, until = digest.since.astimezone(), digest.until.astimezone()
        stretch = f"From {since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M %Z}"
        sections = {
            "Still open": [self._matter(matter) for matter in digest.open] or ["Nothing needs anyone."],
            "Outages": [self._outage(outage) for outage in digest.outages],
            "Crashes": list(self._crashes()),
            "Reviews": [self._review(review) for review in digest.reviews],
            "Who did what": list(self._actions()),
            "Tasks done": [
                f"{self._clock(done.at)} {_quoted(f'{done.view.id}: {done.view.task.title}')}"
                + (f" ({_quoted(done.view.task.agent_id)})" if done.view.task.agent_id else "")
                for done in digest.tasks_done
            ],
            "Cost": list(self._cost()),
        }
        parts = [f"# Handover: {_quoted(name)}", f"{stretch}: {digest_line(digest) or 'nothing happened'}."]
        parts += [_section(title, items) for title, items in sections.items() if items]
        return "\n\n".join(parts) + "\n"

    def _clock(self, at: datetime) -> str:
        is_within_a_day = (self._digest.until - at).days < 1
        return f"{at.astimezone():%H:%M}" if is_within_a_day else f"{at.astimezone():%b %d %H:%M}"

    def _matter(self, matter: OpenMatter) -> str:
        since = f" (since {self._clock(matter.since)})" if matter.since else ""
        step = f"\n  - Next: {_quoted(matter.next_step)}" if matter.next_step else ""
        return f"**{_quoted(matter.id)}** {_quoted(matter.summary)}{since}{step}"

    def _outage(self, outage: PastOutage) -> str:
        first = outage.incidents[0]
        length = short_age(outage.length)
        end = f"for {length}" if outage.closed_at else f"**not over** after {length}"
        lines = [
            f"**{outage.id}** {_quoted(some(outage.agent_ids))}: from {self._clock(first.opened_at)}, {end}",
            f"Cause: {_quoted(spell_diagnosis(first.diagnosis))}",
        ]
        if first.diagnosis.evidence:
            lines.append(f"Evidence: {code(first.diagnosis.evidence)}")
        if changes := changes_among(outage.incidents)[:_MOST_DETAILS]:
            lines.append(f"Changes: {_quoted('; '.join(changes))}")
        if outage.fixed_by:
            lines.append(f"Ended by: {_quoted('; '.join(outage.fixed_by[-_MOST_DETAILS:]))}")
        return "\n  - ".join(lines)

    def _crashes(self) -> Iterator[str]:
        for agent_id, crashes in sorted(self._digest.crashes.items(), key=lambda pair: -len(pair[1])):
            how_often = f"{len(crashes):,} times, last" if crashes[1:] else "once,"
            words = spell_crash(crashes[-1].status, crashes[-1].diagnosis.cause)
            last = f"at {self._clock(crashes[-1].at)}: {_quoted(words)}"
            yield f"**{_quoted(agent_id)}** {how_often} {last}"

    def _review(self, review: Review) -> str:
        agreed = review.resolution
        lines = [
            f"**{review.id}** {_quoted(review.agent_id)}, at {self._clock(review.opened_at)}: "
            + _quoted(review.evidence),
            f"Outcome: {_quoted(review.outcome)}" if review.outcome else f"**Open** ({review.phase})",
        ]
        if agreed and agreed.root_cause:
            lines.append(f"Root cause: {_quoted(agreed.root_cause)}")
        if agreed and (conditions := spell_conditions(agreed.conditions)):
            lines.append(f"Conditions: {_quoted('; '.join(conditions))}")
        return "\n  - ".join(lines)

    def _actions(self) -> Iterator[str]:
        """One deed on many agents is one line."""
        deeds: dict[tuple[str, str, str], list[Event]] = {}
        for event in self._digest.actions:
            deeds.setdefault((self._clock(event.at), event.actor, event.summary), []).append(event)
        for (clock, actor, summary), events in deeds.items():
            agents = some(list(dict.fromkeys(event.agent_id for event in events if event.agent_id)))
            on = f", on {_quoted(agents)}" if agents else ""
            yield f"{clock} **{_quoted(actor)}**{on}: {_quoted(summary)}"

    def _cost(self) -> Iterator[str]:
        spend, total = self._digest.spend, self._digest.total
        if not (cost := spell_cost(total)):
            return
        start = self._clock(local_hour(self._digest.since))
        tokens = f"{total.tokens.total:,} tokens since {start}"
        remarks = [tokens if total.known_cost is None else f"**{cost}** for {tokens}"]
        if total.estimated_tokens:
            remarks.append("a tilde marks an estimate")
        if total.unpriced_tokens:
            remarks.append(f"{total.unpriced_tokens:,} of the tokens have no price")
        yield "; ".join(remarks)
        for agent_id in sorted(spend, key=lambda key: (-spend[key].cost, key))[:_MOST_SPENDERS]:
            yield f"{_quoted(agent_id)}: {spell_cost(spend[agent_id]) or '$0'}"
        if len(spend) > _MOST_SPENDERS:
            yield f"and {counted(len(spend) - _MOST_SPENDERS, 'more agent')}"


def _section(title: str, items: list[str]) -> str:
    lines = [f"- {item}" for item in items[:_MOST_ITEMS]]
    if len(items) > _MOST_ITEMS:
        lines.append(f"- and {len(items) - _MOST_ITEMS:,} more, which `agent-console digest --json` lists")
    return "\n".join((f"## {title}", *lines))
