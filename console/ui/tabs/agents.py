"""The Agents tab: who is down, and why."""

from collections.abc import Iterable, Mapping, Sequence

from console.fleet.session_wording import spell_identity
from console.fleet.views import AgentHistory, AgentView, Update
from console.fleet.wording import counted, headline
from console.ui.kit.lines import Ink, Line, joined
from console.ui.kit.rows import Order
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.agent_columns import COLUMNS, SHARE_BELOW, SHARE_BESIDE
from console.ui.tabs.agent_detail import describe_agent
from console.ui.tabs.agent_row import agent_cells
from console.ui.tabs.parts import pointer, text
from console.ui.tabs.tab import Tab
from console.ui.view_state import shared_cause

_WAYS_TO_BEGIN = (
    ("agent-console add NAME -- CMD", "supervise a program of yours"),
    ("agent-console demo", "watch a sample fleet"),
    ("agent-console init", "write a config for your own agents"),
    ("agent-console connect claude", "watch Claude Code, or codex"),
    ("agent-console -C DIR", "open another workspace"),
)


class AgentsTab(Tab[AgentView, AgentHistory]):
    name = "agents"
    columns = COLUMNS
    share_beside, share_below = SHARE_BESIDE, SHARE_BELOW
    hints = (
        "approve",
        "deny",
        "attach",
        "connect",
        "resume",
        "edit-env",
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
        return agent_cells(item, self.view_state)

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
