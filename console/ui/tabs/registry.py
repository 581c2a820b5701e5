"""The tabs, in their order. A tab's place here gives its number key, so there may be nine."""

from pkgutil import resolve_name

from console.ui.tabs.tab import AnyTab

_CLASSES = (
    "agents:AgentsTab",
    "reviews:ReviewsTab",
    "incidents:IncidentsTab",
    "tasks:TasksTab",
    "decisions:DecisionsTab",
    "activity:ActivityTab",
    "timeline.tab:TimelineTab",
)
TABS: list[type[AnyTab]] = [resolve_name(f"console.ui.tabs.{name}") for name in _CLASSES]
