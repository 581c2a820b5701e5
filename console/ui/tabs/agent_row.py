"""An agent's row, by the columns of `agent_columns.py`."""

from collections.abc import Sequence

from console.fleet.money import cost_and_rate
from console.fleet.session_wording import branch_and_pane
from console.fleet.views import AgentView
from console.fleet.wording import headline
from console.ui.kit.lines import Ink, Line, joined
from console.ui.status import status
from console.ui.tabs.parts import age, text
from console.ui.tabs.signs import last_words, sign_cells, symptom_of
from console.ui.tabs.vitals import vitals_cells
from console.ui.view_state import ViewState
from store.records.vocabulary import State


def agent_cells(item: AgentView, view_state: ViewState) -> Sequence[Line]:
    agent, urgent = item.agent, item.needs_attention
    return (
        text(item.id, Ink.BOLD if urgent else Ink.TEXT),
        status(item.state, urgent=urgent),
        age(item.since, view_state.now, to_the_second=urgent or item.state is State.RESUMING),
        _why(item, view_state),
        text(f"{len(item.blocks):,}" if item.blocks else None, Ink.WARN),
        *(text(figure, Ink.MUTED) for figure in cost_and_rate(agent, view_state.now)),
        *sign_cells(view_state.signs_of(item)),
        *vitals_cells(item),
        text(branch_and_pane(agent.session) if agent.session else None, Ink.MUTED),
        text(agent.session.title if agent.session else None, Ink.MUTED),
        text(agent.host if view_state.summary.several_hosts else None, Ink.MUTED),
        text(agent.role, Ink.MUTED),
    )


def _why(item: AgentView, view_state: ViewState) -> Line:
    now, signs = view_state.now, view_state.signs_of(item)
    if item.needs_attention:
        return text(headline(item, now))
    if item.is_stalling_at_work:
        return text(f"▲ {headline(item, now)}", Ink.WARN)
    words = text(headline(item, now), Ink.MUTED)
    if not words and item.agent.runs.current:
        words = last_words(signs, now)
    return joined([symptom_of(signs, now), words])
