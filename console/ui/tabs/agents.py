"""The Agents tab: who is down, and why."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.money import cost_and_rate
from console.fleet.session_wording import branch_and_pane, spell_identity
from console.fleet.views import AgentHistory, AgentView, Update
from console.fleet.wording import counted, headline
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.agent_detail import describe_agent
from console.ui.tabs.parts import age, pointer, text
from console.ui.tabs.signs import last_words, sign_cells, symptom_of
from console.ui.tabs.tab import Tab
from console.ui.tabs.vitals import vitals_cells
from console.ui.view_state import shared_cause
from store.records.vocabulary import State

_WAYS_TO_BEGIN = (
    ("agent-console add NAME -- CMD", "supervise a program of yours"),
    ("agent-console demo", "watch a sample fleet"),
    ("agent-console init", "write a config for your own agents"),
    ("agent-console connect claude", "watch Claude Code, or codex"),
    ("agent-console -C DIR", "open another workspace"),
)


class AgentsTab(Tab[AgentView, AgentHistory]):
    name = "agents"
    columns = (
        Column("AGENT", most=24),
        Column("STATE", least=9),
        Column("FOR", least=5, right=True),
        Column("WHY / DOING", least=32, most=56, stretches=True),
        Column("BLOCKS", right=True),
        Column("TODAY", right=True),
        Column("RATE", right=True, spare=5),
        Column("CPU", right=True, spare=2),
        Column("", spare=9),
        Column("MEM", right=True, spare=1),
        Column("", spare=8),
        Column("RISK", spare=3),
        Column("", spare=5, drops_early=True),
        Column("COH", spare=4),
        Column("", spare=7, drops_early=True),
        Column("BRANCH · PANE", most=22, spare=1),
        Column("BEGAN WITH", most=32, spare=8, drops_early=True),
        Column("HOST", most=16, spare=6),
        Column("ROLE", most=14, spare=10, drops_early=True),
    )
    share_beside, share_below = 0.385, 0.5
    hints = (
        "approve",
        "deny",
        "attach",
        "connect",
        "resume",
        "start",
        "assign-reviewer",
        "verdict",
        "send",
        "interrupt",
        "logs",
        "peek",
        "incident",
        "restart",
        "stop",
    )

    def changes(self, update: Update) -> Mapping[str, AgentView | None]:
        return update.agents

    def order(self, item: AgentView) -> Order:
        return item.order

    def is_problem(self, item: AgentView) -> bool:
        return item.needs_attention

    def agent_of(self, item: AgentView) -> str:
        return item.id

    def cause_of(self, item: AgentView) -> str | None:
        return shared_cause(item)

    def searched(self, item: AgentView) -> str:
        agent = item.agent
        host = agent.host if self.view_state.summary.several_hosts else ""
        session = spell_identity(agent.session) if agent.session else ""
        said = headline(item, self.view_state.now)
        return " ".join((item.id, item.state, agent.role or "", host, *agent.tags, said, session))

    def cells(self, item: AgentView) -> Sequence[Line]:
        agent, urgent = item.agent, item.needs_attention
        return (
            text(item.id, Ink.BOLD if urgent else Ink.TEXT),
            status(item.state, urgent=urgent),
            age(item.since, self.view_state.now, to_the_second=urgent or item.state is State.RESUMING),
            self._why(item),
            text(f"{len(item.blocks):,}" if item.blocks else None, Ink.WARN),
            *(text(figure, Ink.MUTED) for figure in cost_and_rate(agent, self.view_state.now)),
            *sign_cells(self.view_state.signs_of(item)),
            *vitals_cells(item),
            text(branch_and_pane(agent.session) if agent.session else None, Ink.MUTED),
            text(agent.session.title if agent.session else None, Ink.MUTED),
            text(agent.host if self.view_state.summary.several_hosts else None, Ink.MUTED),
            text(agent.role, Ink.MUTED),
        )

    def _why(self, item: AgentView) -> Line:
        now, signs = self.view_state.now, self.view_state.signs_of(item)
        if item.needs_attention:
            return text(headline(item, now))
        if item.is_stalling_at_work:
            return text(f"▲ {headline(item, now)}", Ink.WARN)
        words = text(headline(item, now), Ink.MUTED)
        if not words and item.agent.runs.current:
            words = last_words(signs, now)
        return joined([symptom_of(signs, now), words])

    def heading(self, item: AgentView) -> Line:
        return joined([text(item.id, Ink.BOLD), status(item.state, urgent=item.needs_attention)])

    def fetch(self, fleet: LiveView, item: AgentView) -> AgentHistory:
        return fleet.agent_history(item)

    def describe(self, item: AgentView, fetched: AgentHistory | None, width: int) -> Iterable[Line]:
        return describe_agent(item, fetched, self.view_state, width)

    def when_empty(self) -> Sequence[Line]:
        state = self.view_state
        title = "No agents here yet" if state.summary.is_workspace else "This folder is not a workspace yet"
        lines: list[Line] = [text(title, Ink.BOLD), ()]
        if state.open_threads:
            threads = text(f"▲ {counted(len(state.open_threads), 'unanswered thread')}", Ink.WARN)
            lines += [joined([threads, pointer(state, "tab_decisions", "opens Decisions")]), ()]
        if state.tasks:
            tasks = text(counted(len(state.tasks), "task"))
            lines += [joined([tasks, pointer(state, "tab_tasks", "opens Tasks")]), ()]
        return lines + [[(f"{command:<31}", Ink.CODE), (use, Ink.MUTED)] for command, use in _WAYS_TO_BEGIN]
