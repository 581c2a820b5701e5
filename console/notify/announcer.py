"""Words each notice, and puts it in the outbox in the same transaction as its cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from console.config.model import Config
from console.fleet.outages import changes_among
from console.fleet.standing import agent_view
from console.fleet.wording import headline
from console.notify.message import OutgoingNotice
from console.rules.causes import outage_key
from console.transitions.journal import unique_id
from store.db.transaction import Transaction
from store.durations import short_age
from store.records.agents import Agent
from store.records.cases import Incident, Review
from store.records.diagnosis import Diagnosis
from store.records.hosts import Host
from store.records.outbox import Notice, NoticeKind
from store.records.vocabulary import Language
from store.workspace.compose import spell_override

GATHERS_FOR = timedelta(seconds=2)
"""How long a notice waits for others of the same cause."""
_SHOWN_TASKS = 10
_SHOWN_AGENTS = 10
_SHARED_KINDS = (NoticeKind.ESCALATION, NoticeKind.WAITING, NoticeKind.BUDGET)
"""Agents that come to need a person together share a notice, whatever the reason of each."""

_WORDS = {
    "incident": ("{who} suspended: {cause}", "{who} 已暂停：{cause}"),
    "reminder": ("Reminder: {who} still suspended: {cause}", "提醒：{who} 仍处于暂停状态：{cause}"),
    "recovery": ("{who} recovered: {cause}", "{who} 已恢复：{cause}"),
    "escalation": ("{who} is stuck, and {session} needs you", "{who} 卡住，{session} 需要人工处理"),
    "waiting": ("{who} has waited {age} for a person", "{who} 已等待人工处理 {age}"),
    "early": ("{who} needs you: {cause}", "{who} 需要人工处理：{cause}"),
    "budget": ("{who} is held: its budget is spent", "{who} 预算已用完，已暂停"),
    "nearly": ("The fleet has spent 80% of its daily budget", "集群已用掉每日预算的 80%"),
    "brake": ("The brake is on: the fleet's daily budget is spent", "集群每日预算已用完，已全部暂停"),
    "host": ("The monitor on {who} is silent", "{who} 上的监控进程无响应"),
    "outage": ("The monitor on {who} cannot use its database", "{who} 上的监控进程无法使用数据库"),
    "several": ("{count} agents", "{count} 个 Agent"),
    "several escalation": ("{who} are stuck, and their reviews need you", "{who} 卡住，评审需要人工处理"),
    "several waiting": ("{who} need a person", "{who} 需要人工处理"),
    "several budget": ("{who} are held: their budgets are spent", "{who} 预算已用完，已暂停"),
    "one outage": ("Outage: {text}", "同一故障：{text}"),
    "agents": ("Agents: {text}", "Agent：{text}"),
    "category": ("Category: {text}", "类别：{text}"),
    "cause": ("Cause: {text}", "原因：{text}"),
    "evidence": ("Evidence: {text}", "证据：{text}"),
    "source": ("Source: {text}", "来源：{text}"),
    "changes": ("Changes: {text}", "变化：{text}"),
    "fix": ("Fix: {text}", "修复：{text}"),
    "case": ("{incident} on {host}", "{incident}（{host}）"),
    "blocks": (", blocks {text}", "，阻塞 {text}"),
    "then": ("Then run: {text}", "然后运行：{text}"),
    "look": ("See: {text}", "查看：{text}"),
    "unknown": (
        "Its agents are unknown, and are not started elsewhere.",
        "其 Agent 状态未知，不会在别处启动。",
    ),
    "stalled": ("Agents keep running, but none is restarted.", "Agent 仍在运行，但崩溃后不会重启。"),
}
_CATEGORIES_ZH = {
    "code": "代码问题",
    "config": "配置错误",
    "environment": "环境问题",
    "task": "任务问题",
    "unknown": "未知",
}


@dataclass
class Announcer:
    config: Callable[[], Config]

    @property
    def has_channels(self) -> bool:
        return bool(self.config().channels)

    def incident(self, tx: Transaction, incident: Incident, is_reminder: bool) -> None:
        kind = NoticeKind.REMINDER if is_reminder else NoticeKind.INCIDENT
        blocks = ", ".join(incident.blocks[:_SHOWN_TASKS]) + (
            " …" if len(incident.blocks) > _SHOWN_TASKS else ""
        )
        lines = (
            *self._explained(incident.diagnosis, incident.diagnosis.changes),
            self._say("case", incident=incident.id, host=incident.host)
            + (blocks and self._say("blocks", text=blocks)),
            self._say("then", text=incident.resume_command),
        )
        title = self._say(kind, who=incident.agent_id, cause=incident.diagnosis.cause)
        self._queue(tx, kind, title, lines, incident.agent_id, incident.id, outage_key(incident))

    def recovery(self, tx: Transaction, incident: Incident) -> None:
        title = self._say("recovery", who=incident.agent_id, cause=incident.diagnosis.cause)
        lines = (f"{incident.id}: {incident.outcome}",)
        self._queue(
            tx, NoticeKind.RECOVERY, title, lines, incident.agent_id, incident.id, outage_key(incident)
        )

    def escalation(self, tx: Transaction, review: Review) -> None:
        lines = (
            self._say("cause", text=review.escalation),
            self._say("evidence", text=f"{review.reason}: {review.evidence}"),
            self._say("look", text=f"agent-console review show {review.id}"),
        )
        title = self._say("escalation", who=review.agent_id, session=review.id)
        self._queue(tx, NoticeKind.ESCALATION, title, lines, review.agent_id)

    def long_wait(self, tx: Transaction, agent: Agent) -> None:
        title = self._say("waiting", who=agent.id, age=short_age(tx.now - (agent.work.since or tx.now)))
        why = headline(agent_view(tx.fleet, agent, tx.host, tx.now), tx.now)
        lines = (self._say("cause", text=why), self._say("look", text=f"agent-console show {agent.id}"))
        self._queue(tx, NoticeKind.WAITING, title, lines, agent.id)

    def early_exits(self, tx: Transaction, agent: Agent, diagnosis: Diagnosis) -> None:
        fixes = (self._say("fix", text=fix) for fix in diagnosis.fixes)
        lines = (*fixes, self._say("look", text=f"agent-console show {agent.id}"))
        self._queue(
            tx, NoticeKind.WAITING, self._say("early", who=agent.id, cause=diagnosis.cause), lines, agent.id
        )

    def budget_spent(self, tx: Transaction, agent: Agent, spent: str) -> None:
        command = f"agent-console resume {agent.id} --force --reason TEXT"
        lines = (self._say("evidence", text=spent), self._say("then", text=command))
        self._queue(tx, NoticeKind.BUDGET, self._say("budget", who=agent.id), lines, agent.id)

    def budget_warning(self, tx: Transaction, spent: str) -> None:
        lines = (self._say("evidence", text=spent), self._say("look", text="agent-console usage"))
        self._queue(tx, NoticeKind.BUDGET, self._say("nearly"), lines)

    def brake(self, tx: Transaction, spent: str, beyond_it: Sequence[str]) -> None:
        then = self._say("then", text="agent-console brake --release")
        self._queue(
            tx, NoticeKind.BUDGET, self._say("brake"), (self._say("evidence", text=spent), *beyond_it, then)
        )

    def silent_host(self, tx: Transaction, host: Host) -> None:
        lines = (self._say("unknown"), self._say("look", text="agent-console status"))
        self._queue(tx, NoticeKind.HOST, self._say("host", who=host.name), lines)

    def outage(self, host: str, cause: str) -> OutgoingNotice:
        """The one notice that cannot go through the outbox."""
        lines = (self._say("cause", text=cause), self._say("stalled"))
        return OutgoingNotice(self._say("outage", who=host), lines, NoticeKind.HOST, key=unique_id())

    def message_of(self, notices: Sequence[Notice], incidents: Sequence[Incident]) -> OutgoingNotice:
        """Notices of one kind and cause, as one. `incidents` are those that they tell of."""
        first = notices[0]
        agents = tuple(dict.fromkeys(notice.agent_id for notice in notices if notice.agent_id))
        ids = tuple(incident.id for incident in incidents)
        message = OutgoingNotice(first.title, first.lines, first.kind, agents, ids, first.id)
        if len(agents) <= 1:
            return message
        who, named = self._say("several", count=len(agents)), self._say("agents", text=", ".join(agents))
        if not incidents:
            reasons = (" · ".join((notice.title, *notice.lines[:1])) for notice in notices[:_SHOWN_AGENTS])
            lines = (*reasons, named, self._say("look", text="agent-console status"))
            return replace(message, title=self._say(f"several {first.kind}", who=who), lines=lines)
        diagnosis, outage = incidents[0].diagnosis, incidents[0].outage
        message = replace(message, title=self._say(first.kind, who=who, cause=diagnosis.cause))
        if first.kind is NoticeKind.RECOVERY:
            return replace(message, lines=(named,))
        lines = (
            *self._explained(diagnosis, changes_among(incidents)),
            *([self._say("one outage", text=outage)] if outage else []),
            named,
            self._say("then", text=f"agent-console resume {' '.join(agents)}"),
        )
        short_ending = self._say("then", text=f"agent-console resume --same-cause {ids[0]}")
        return replace(message, lines=lines, short_ending=short_ending)

    def _explained(self, diagnosis: Diagnosis, changes: Sequence[str]) -> tuple[str, ...]:
        category = str(diagnosis.category)
        if self.config().language is Language.ZH:
            category = f"{_CATEGORIES_ZH[category]} ({category})"
        whose = spell_override(diagnosis, self.config().language)
        return (
            self._say("category", text=category),
            self._say("cause", text=diagnosis.cause),
            *([self._say("evidence", text=diagnosis.evidence)] if diagnosis.evidence else []),
            *([self._say("source", text=whose)] if whose else []),
            *(self._say("changes", text=change) for change in changes),
            *(self._say("fix", text=fix) for fix in diagnosis.fixes),
        )

    def _say(self, what: str, **values: object) -> str:
        english, chinese = _WORDS[what]
        return (chinese if self.config().language is Language.ZH else english).format(**values)

    def _queue(
        self,
        tx: Transaction,
        kind: NoticeKind,
        title: str,
        lines: tuple[str, ...],
        agent_id: str | None = None,
        incident_id: str | None = None,
        cause: str | None = None,
    ) -> None:
        if agent_id and kind in _SHARED_KINDS:
            cause = kind
        due = tx.now + GATHERS_FOR if cause else tx.now
        for channel in self.config().channels:
            tx.put(
                Notice(
                    unique_id(), channel.name, kind, title, lines, tx.now, due, agent_id, incident_id, cause
                )
            )
