"""The Tasks tab: what waits on what."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from console.fleet.views import TaskView, Update
from console.fleet.wording import some
from console.ui.kit.lines import GAP, Ink, Line, cut, joined
from console.ui.kit.markdown import markdown
from console.ui.kit.rows import Order
from console.ui.kit.table import Column
from console.ui.live import LiveView
from console.ui.status import status
from console.ui.tabs.parts import MARGIN, fact, facts, section, text, when
from console.ui.tabs.tab import Tab
from store.records.entries import Task
from store.records.vocabulary import TaskStatus
from store.text import clean

_MOST_RELATED = 6
_NEED_A_PERSON = (TaskStatus.NEEDS_INPUT, TaskStatus.BLOCKED, TaskStatus.FAILED)

Texts = Sequence[tuple[str, str]]
"""The paths and texts of a task and its failure notes."""


class TasksTab(Tab[TaskView, Texts]):
    name = "tasks"
    empty = (
        "No tasks",
        "Markdown files in `tasks/` and `backlog/` show here. `-C DIR` opens another folder.",
    )
    columns = (
        Column("TASK", most=18),
        Column("STATUS", most=16),
        Column("TITLE", least=30, most=56, stretches=True),
        Column("WAITS ON", most=19, spare=1),
        Column("AGENT", most=18, spare=2),
        Column("ROLE", most=14, spare=3, drops_early=True),
        Column("PRI", right=True, spare=4, drops_early=True),
    )
    share_beside, share_below = 0.4, 0.5
    hints = ("reply", "task-release", "task-assign", "task-add")

    def changes(self, update: Update) -> Mapping[str, TaskView | None]:
        return update.tasks

    def order(self, item: TaskView) -> Order:
        return item.order

    def is_problem(self, item: TaskView) -> bool:
        return item.task.status in _NEED_A_PERSON

    def agent_of(self, item: TaskView) -> str | None:
        return item.task.crashed_agent or item.task.agent_id

    def searched(self, item: TaskView) -> str:
        task = item.task
        words = (
            task.id,
            task.status,
            task.stated_status,
            task.title,
            task.role,
            task.agent_id,
            task.assignee,
        )
        return " ".join(filter(None, words))

    def cells(self, item: TaskView) -> Sequence[Line]:
        task = item.task
        ink = Ink.MUTED if task.status is TaskStatus.DONE else Ink.TEXT
        return (
            text(task.id, Ink.BOLD if self.is_problem(item) else ink),
            text("↑ reply sent", Ink.ACCENT) if item.pending else _status(task),
            text(task.title, ink),
            text(some(item.waits_on, 2), Ink.WARN),
            text(task.agent_id or task.assignee, Ink.MUTED),
            text(task.role, Ink.MUTED),
            text(None if task.priority is None else str(task.priority), Ink.MUTED),
        )

    def heading(self, item: TaskView) -> Line:
        return joined([text(item.id, Ink.BOLD), _status(item.task)])

    def fetch(self, fleet: LiveView, item: TaskView) -> Texts:
        return [(path, fleet.text_of(item.host, path)) for path in (item.path, *item.failures)]

    def describe(self, item: TaskView, fetched: Texts | None, width: int) -> Iterable[Line]:
        task = item.task
        yield from fact("Title", text(task.title, Ink.BOLD), width)
        if item.pending:
            yield from fact("Reply", text("sent, and not yet in the workspace", Ink.ACCENT), width)
        yield from fact("Held by", self._holder(item), width)
        yield from facts("Waits on", self._related(item.waits_on, width - MARGIN), width)
        yield from facts("Holds up", self._related(item.waited_on_by, width - MARGIN), width)
        yield from fact("File", text(clean(", ".join((item.path, *item.also_in))), Ink.MUTED), width)
        for path, body in fetched or ():
            yield from section("Task" if path == item.path else clean(path), markdown(body, width), width)

    def _holder(self, item: TaskView) -> Line:
        task = item.task
        holder = self.view_state.agents.get(task.agent_id or "")
        state = status(holder.state, urgent=holder.needs_attention) if holder else ()
        parts = [text(task.agent_id or task.assignee), state]
        if task.claimed_at:
            parts.append([("claimed ", Ink.TEXT), *when(task.claimed_at, self.view_state.now)])
        return joined(parts)

    def _related(self, task_ids: Sequence[str], width: int) -> Iterator[Line]:
        for task_id in task_ids[:_MOST_RELATED]:
            about = [text("no such task", Ink.BAD)]
            if other := self.view_state.tasks.get(task_id):
                about = [_status(other.task), text(other.task.title)]
            yield cut(joined([text(task_id), *about], GAP), width)
        yield text(some(task_ids[_MOST_RELATED:], 4), Ink.MUTED)


def _status(task: Task) -> Line:
    """Another tool's task keeps its own word for it."""
    glyph, (word, ink) = status(task.status)
    return [glyph, ((task.stated_status or word).lower(), ink)]
