"""The dialogs that add a task, and give one another role."""

from dataclasses import replace

from console.actions import tasks
from console.actions.model import Request
from console.fleet.views import TaskView
from console.fleet.wording import some
from console.ui.forms import Perform, blocks, required
from console.ui.kit.dialogs import AnyField, Question
from console.ui.kit.field import Field
from console.ui.kit.lines import Ink, Line
from console.ui.kit.markdown import inline
from console.ui.kit.text_box import TextBox
from console.ui.tabs.parts import text
from console.ui.view_state import ViewState
from store.errors import UserError

_MOST_ROLES = 8


def new_task_form(view_state: ViewState, effect: str, draft: Request, perform: Perform) -> Question:
    """`draft` holds what was typed for a task that could not be written."""
    title = Field(draft.title or "", "what is to be done")
    role = Field(draft.role or "", tasks.ANY_ROLE)
    usual = f"{tasks.USUAL_PRIORITY}; 0 is the most urgent"
    priority = Field("" if draft.priority is None else str(draft.priority), usual)
    after = Field(" ".join(draft.after), "optional; the ids of tasks that it waits on")
    details = TextBox(draft.text, placeholder="optional")

    def accept() -> None:
        number = priority.text.strip()
        if number and not (number.isdecimal() and len(number) < 10):
            raise UserError("Write the priority as a whole number, 0 for the most urgent.")
        completed = replace(
            draft,
            title=required(title, "Write a title"),
            role=role.text.strip() or None,
            priority=int(number) if number else None,
            after=tuple(after.text.replace(",", " ").split()),
            text=details.text,
        )
        known = view_state.tasks  # refused while the form is open, so that what was typed stays
        tasks.new_task(completed, lambda name: known.get(name) or known.get(name.upper()))
        perform(completed)

    fields: dict[str, AnyField] = {"Title": title, "Role": role, "Priority": priority, "After": after}
    said = blocks([inline(effect), _roles(view_state)])
    return Question("Add a task", said, accept, fields | {"Text": details}, "Add")


def assign_form(
    view_state: ViewState, view: TaskView, effect: str, request: Request, perform: Perform
) -> Question:
    role = Field(placeholder=f"now {view.task.role}" if view.task.role else tasks.ANY_ROLE)

    def accept() -> None:
        perform(replace(request, role=tasks.checked_role(required(role, "Write a role"))))

    said = [text(view.task.title, Ink.BOLD), inline(effect), _roles(view_state)]
    return Question(f"Assign {view.id}", blocks(said), accept, {"Role": role}, "Assign")


def _roles(view_state: ViewState) -> Line:
    roles = sorted({view.agent.role for view in view_state.agents.values() if view.agent.role})
    return text(f"The agents' roles: {some(roles, _MOST_ROLES)}." if roles else None, Ink.MUTED)
