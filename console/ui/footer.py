"""The footer: the keys that are of use for the selected row, as many as fit."""

from console.actions.catalog import ACTIONS
from console.ui.action_flow import Acting
from console.ui.bars import GAP
from console.ui.browser import Browser
from console.ui.kit.keymap import hint
from console.ui.kit.lines import Line, joined, width_of
from console.ui.view_state import ViewState

_MOST_HINTS = 7


def footer(view_state: ViewState, browser: Browser, acting: Acting, width: int) -> Line:
    keymap, tab = view_state.keymap, browser.tab
    if browser.is_filtering:
        return joined([hint("Enter", "Keep the filter"), hint("↑ ↓", "Move"), hint("Esc", "Clear")], GAP)
    selected = tab.rows.selected
    view = None if selected is None else view_state.agents.get(tab.agent_of(selected) or "")
    is_missed = any(monitor.is_local and monitor.needs_attention for monitor in view_state.summary.monitors)
    hints = [keymap.hint("start-monitor")] * (is_missed and not acting.objection(ACTIONS["start-monitor"]))
    for name in tab.hints:
        if name in ACTIONS:
            hints += [keymap.hint(name)] * (acting.objection(ACTIONS[name]) is None)
        elif name == "incident" and view:
            hints += [keymap.hint(name, "Review" if view.review else None)] * bool(
                view.review or view.agent.incident_id
            )
        elif view:
            hints.append(keymap.hint(name))
    hints += [keymap.hint("open")] * (selected is not None and not browser.is_zoomed)
    hints += [keymap.hint("filter")] * bool(tab.rows.items) + [keymap.hint("palette")]
    last = [keymap.hint("help"), keymap.hint("quit")]
    if browser.is_reading or tab.rows.marks or tab.is_narrowed:
        label = None if browser.is_reading else "Unmark" if tab.rows.marks else "Show all"
        last.insert(0, keymap.hint("back", label))
    del hints[_MOST_HINTS - len(last) :]
    while hints and width_of(joined(hints + last, GAP)) > width:
        hints.pop()
    return joined(hints + last, GAP)
