"""The top of the Agents tab, as a monitor words it for a console that is still loading (`loading.py`).

Nothing here may import Textual, which would cost the monitor its memory.
"""

from collections.abc import Collection
from datetime import datetime
from heapq import nsmallest

from console.fleet.views import AgentView, Summary
from console.ui.bars import title_line
from console.ui.kit.keymap import Keymap
from console.ui.tabs.agent_row import agent_cells
from console.ui.view_state import ViewState
from console.workspace.options import Options


def first_rows(
    agents: Collection[AgentView], summary: Summary, now: datetime, options: Options, width: int, height: int
) -> dict[str, object]:
    view_state = ViewState(Keymap(()), now, summary)
    on_top = nsmallest(height, agents, key=lambda view: view.order)
    return {
        "title": title_line(view_state, options, width - 2),
        "rows": [agent_cells(view, view_state) for view in on_top],
        "count": len(agents),
    }
