"""The keys that move about and look. Those that change something come from the catalog of actions."""

from collections.abc import Mapping

from console.actions.catalog import ACTIONS
from console.ui.kit.keymap import Binding, Keymap
from console.ui.tabs.registry import TABS

MOVE, LOOK, ACT, LOG, CONSOLE = "Move", "Look", "Act", "In a log", "Console"
FLEET, TIME = "Change the fleet", "Look back"

_TABS = frozenset({"tabs"})
_IN_LOG = frozenset({"log"})
_RELEASED_TABS = 6
_RELEASED_ACTIONS = {"resume", "assign-reviewer", "verdict", "start", "stop", "restart", "forget", "ack"}
_RELEASED_ACTIONS |= {"close", "reply", "start-monitor"}

_NAVIGATION = (
    Binding("down", ("j", "down"), "Down", "Down a line", MOVE),
    Binding("up", ("k", "up"), "Up", "Up a line", MOVE),
    Binding("page_down", ("pagedown", "ctrl+f"), "Page down", "Down a page", MOVE),
    Binding("page_up", ("pageup", "ctrl+b"), "Page up", "Up a page", MOVE),
    Binding("top", ("g", "home"), "Top", "To the top", MOVE),
    Binding("bottom", ("G", "end"), "Bottom", "To the bottom", MOVE),
    Binding("open", ("enter",), "Open", "Open the detail, or an outage", MOVE, _TABS),
    Binding("switch_pane", ("tab", "shift+tab"), "Other pane", "Between list and detail", MOVE, _TABS),
    Binding("back", ("escape",), "Back", "Back out: marks, the filter, then a replay", MOVE),
    Binding("next_tab", ("]",), "Next tab", "The next tab", MOVE, _TABS),
    Binding("previous_tab", ("[",), "Previous tab", "The previous tab", MOVE, _TABS),
    *(
        Binding(
            f"tab_{tab.name}",
            (str(number),),
            tab.name.title(),
            f"Go to {tab.name.title()}",
            MOVE,
            _TABS,
            number > _RELEASED_TABS,
        )
        for number, tab in enumerate(TABS, 1)
    ),
    Binding("filter", ("/",), "Filter", "Filter the list, or search a log", LOOK),
    Binding("next_needy", ("n",), "Next problem", "The next agent that needs you", LOOK, _TABS),
    Binding("problems", ("!",), "Problems only", "Only what needs attention", LOOK, _TABS),
    Binding("mark", ("space",), "Mark", "Mark a row, to act on several", LOOK, _TABS),
    Binding("mark_alike", ("*",), "Mark alike", "Mark all with this cause", LOOK, _TABS),
    Binding("logs", ("l",), "Logs", "Follow its log or conversation", LOOK, _TABS),
    Binding("peek", ("p",), "Peek", "Watch the agent's screen", LOOK, _TABS),
    Binding("attach", ("t",), "Attach", "Take over its terminal; Ctrl+Q comes back", ACT, _TABS),
    Binding("crash_logs", ("L",), "Crash logs", "Read the log of one crash", LOOK, _TABS),
    Binding("incident", ("i",), "Incident", "Go to its incident or review", LOOK, _TABS),
    Binding(
        "search",
        ("f",),
        "Search all",
        "Find a text in all logs, conversations and reports",
        LOOK,
        _TABS,
        True,
    ),
    Binding("digest", ("H",), "Handover", "What happened, what it cost and what is open", LOOK, _TABS, True),
    Binding("warnings", ("w",), "Warnings", "List the warnings", LOOK, _TABS),
    Binding("copy", ("y",), "Copy", "Copy the detail to the clipboard", LOOK, _TABS),
    *(
        Binding(name, (key,), label, meaning, TIME, _TABS, gives_way=True)
        for name, key, label, meaning in (
            ("earlier", "left", "Earlier", "Replay a step earlier"),
            ("later", "right", "Later", "A step later, and at last now"),
            ("earlier_mark", "<", "Earlier mark", "To the crash, review or action before"),
            ("later_mark", ">", "Later mark", "To the one after"),
            ("go_to_time", "@", "Go to", "Replay a time that you type"),
            ("zoom_in", "z", "Zoom in", "Less time on the timeline"),
            ("zoom_out", "Z", "Zoom out", "More time on the timeline"),
        )
    ),
    Binding("log_earlier", ("n",), "Earlier match", "The match before", LOG, _IN_LOG),
    Binding("log_later", ("N",), "Later match", "The match after", LOG, _IN_LOG),
    Binding("log_follow", ("f",), "Follow", "Follow the end, or pause", LOG, _IN_LOG),
    Binding("log_wrap", ("w",), "Wrap", "Wrap long lines, or not", LOG, _IN_LOG),
    Binding("left", ("h", "left"), "Left", "Left, when not wrapped", LOG, _IN_LOG),
    Binding("right", ("l", "right"), "Right", "Right, when not wrapped", LOG, _IN_LOG),
    Binding("palette", (":", "ctrl+p"), "Commands", "Find a command or an agent", CONSOLE, _TABS),
    Binding("workspaces", ("0",), "Workspaces", "List your workspaces, and open one", CONSOLE, _TABS, True),
    Binding("theme", ("T",), "Theme", "Dark or light", CONSOLE, _TABS),
    Binding("help", ("?",), "Help", "These keys", CONSOLE, _TABS),
    Binding("quit", ("q",), "Quit", "Quit; agents and the monitor go on", CONSOLE),
)


def keymap_with(remapped: Mapping[str, str]) -> Keymap:
    """Raises UsageError for an unknown id, a name that is no key, or two bindings on one key."""
    actions = []
    for action in ACTIONS.values():
        meaning = action.help[0].upper() + action.help[1:]
        group = FLEET if action.changes_config or action.is_fleet_wide else ACT
        gives_way = action.name not in _RELEASED_ACTIONS
        actions.append(Binding(action.name, (action.key,), action.label, meaning, group, _TABS, gives_way))
    return Keymap((*actions, *_NAVIGATION), remapped)
