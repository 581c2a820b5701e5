"""The footer: the keys that are of use for the selected row, as many as fit."""

from collections.abc import Iterator
from itertools import islice

from console.actions.catalog import ACTIONS
from console.fleet.session_wording import has_terminal
from console.fleet.views import AgentView
from console.fleet.wording import current_diagnosis
from console.rules.sessions import waits_at_its_own_dialog
from console.ui.action_flow import ActionFlow
from console.ui.browser import Browser
from console.ui.kit.keymap import hint
from console.ui.kit.lines import GAP, Line, joined, width_of
from console.ui.view_state import ViewState
from store.records.vocabulary import Category

_MOST_HINTS = 7
_PAIRS = {
    "earlier": ("later", "Replay"),
    "earlier_mark": ("later_mark", "Marks"),
    "zoom_in": ("zoom_out", "Zoom"),
}


def footer(
    view_state: ViewState, browser: Browser, actions: ActionFlow, width: int, leaving: str | None = None
) -> Line:
    keymap, tab = view_state.keymap, browser.tab
    if tab.table.search:
        return joined([hint("Enter", "Keep the filter"), hint("↑ ↓", "Move"), hint("Esc", "Clear")], GAP)
    last = [keymap.hint("help"), keymap.hint("quit", leaving)]
    if browser.is_reading:
        last.insert(0, keymap.hint("back"))
    elif tab.rows.marks or tab.is_narrowed:
        last.insert(0, keymap.hint("back", "Unmark" if tab.rows.marks else "Show all"))
    hints = list(islice(_useful_hints(view_state, browser, actions), _MOST_HINTS - len(last)))
    while hints and width_of(joined(hints + last, GAP)) > width:
        hints.pop()
    return joined(hints + last, GAP)


def _useful_hints(view_state: ViewState, browser: Browser, actions: ActionFlow) -> Iterator[Line]:
    keymap, tab, view = view_state.keymap, browser.tab, browser.agent
    is_missed = any(monitor.is_local and monitor.needs_attention for monitor in view_state.summary.monitors)
    at_its_own_dialog = view is not None and waits_at_its_own_dialog(view.agent)
    of_no_use = {"approve", "deny"} if at_its_own_dialog else set()
    if not (view and _is_down_for_a_setting(view)):
        of_no_use.add("edit-env")
    names = ("start-monitor", *tab.hints) if is_missed else tab.hints
    for name in dict.fromkeys(("earlier", *names)) if view_state.replayed else names:
        if name in ACTIONS:
            if name not in of_no_use and actions.objection(ACTIONS[name]) is None:
                yield keymap.hint(name)
        elif name in _PAIRS:
            other, label = _PAIRS[name]
            yield hint(f"{keymap.key(name)} {keymap.key(other)}", label)
        elif name == "go_to_time":
            yield keymap.hint(name)
        elif name in ("peek", "attach"):
            if view and has_terminal(view.agent) and (name == "peek" or at_its_own_dialog):
                yield keymap.hint(name)
        elif view and name == "incident" and view.review:
            yield keymap.hint(name, "Review")
        elif view and (name != "incident" or view.agent.cases.incident_id):
            yield keymap.hint(name)
    if tab.name == "agents" and not view_state.agents:
        yield from (
            keymap.hint(name) for name in ("add", "edit-config") if not actions.objection(ACTIONS[name])
        )
    if tab.rows.selected is not None and not browser.is_zoomed:
        yield keymap.hint("open", None if browser.is_reading else tab.open_label())
    if tab.rows.items:
        yield keymap.hint("filter")
    yield keymap.hint("palette")


def _is_down_for_a_setting(view: AgentView) -> bool:
    diagnosis = current_diagnosis(view)
    return view.needs_attention and diagnosis is not None and diagnosis.category is Category.CONFIG
