"""What a file is, going by where it lies and what it is called."""

from enum import Enum, auto
from functools import lru_cache

from store.files import layout
from store.records.vocabulary import TaskStatus

TASK_FOLDERS = {f"tasks/{status}": status for status in TaskStatus}
FAILURES = "tasks/failures"
LOCKS = "current_tasks"
THREADS = "decisions/threads"
FACTS = "decisions/facts"
INCIDENTS = "decisions/incidents"
ARCHIVE = "decisions/incidents/archive"
REVIEWS = "decisions/reviews"
BACKLOGS = ("backlog", ".backlog")

TASK_TREES = (
    "tasks",
    *(f"{top}/{name}" for top in BACKLOGS for name in ("tasks", "completed", "drafts", "archive/tasks")),
)
DECISION_TREES = (
    "decisions",
    "adr",
    *(f"{top}/decisions" for top in BACKLOGS),
    *(f"{top}/{name}" for top in ("doc", "docs") for name in ("adr", "decisions", "architecture/decisions")),
)
TREES = (*TASK_TREES, LOCKS, *DECISION_TREES)
"""These are read with the folders in them."""
BAD_LETTER = "\ufffd"
"""Stands for what cannot be stored or shown of a name."""


class FileKind(Enum):
    TASK = auto()
    FOREIGN_TASK = auto()
    """In another tool's layout, which we read and never write."""
    FAILURE = auto()
    LOCK = auto()
    THREAD = auto()
    FACT = auto()
    DECISION = auto()
    REPORT = auto()
    RESOLUTION = auto()
    LOG = auto()
    CRASH_HISTORY = auto()
    UNREAD = auto()
    """It could be a task or a decision, so a warning names it."""


FLEET_FOLDERS = {
    **dict.fromkeys(TASK_FOLDERS, FileKind.TASK),
    FAILURES: FileKind.FAILURE,
    THREADS: FileKind.THREAD,
    FACTS: FileKind.FACT,
    INCIDENTS: FileKind.REPORT,
    ARCHIVE: FileKind.REPORT,
    REVIEWS: FileKind.RESOLUTION,
    layout.OBSERVED_LOGS: FileKind.LOG,
}
_MARKDOWN = (".md", ".markdown", ".mdx")
_EDITORS_PREFIXES = (".", "#", "~")
_NEVER_PROSE = (
    *("~", ".swp", ".tmp", ".bak", ".orig"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"),
    *(".py", ".pyc", ".js", ".ts", ".rb", ".rake", ".go", ".rs", ".sh"),
)
_ABOUT_THE_FOLDER = frozenset(("index.md", "index.json", "implementation-summary.md"))
_TEMPLATES = frozenset(("template.md", "_template.md", "adr-template.md", "task-template.md"))
_PASSED_OVER = frozenset(("attachments", "templates", "__pycache__", "node_modules"))


def kind_of(path: str) -> FileKind | None:
    """None for a file that is of no concern to us."""
    if path == layout.CRASH_HISTORY:
        return FileKind.CRASH_HISTORY
    folder, _, name = path.rpartition("/")
    kind = kind_in(folder)
    if kind is FileKind.LOG:
        return kind if name.endswith(".log") and not layout.agent_id_fault(name[:-4]) else None
    name = name.lower()
    if kind is None or name.startswith(_EDITORS_PREFIXES) or name.endswith(_NEVER_PROSE):
        return None
    if name in _ABOUT_THE_FOLDER or name in _TEMPLATES:
        return None
    if name == "readme.md":
        return kind if kind is FileKind.FOREIGN_TASK and is_numbered(folder) else None
    if not name.endswith(_MARKDOWN) or BAD_LETTER in name:
        return FileKind.UNREAD
    if kind is FileKind.REPORT and not name.startswith(("incident-", "incident_")):
        return FileKind.UNREAD
    return FileKind.FOREIGN_TASK if kind is FileKind.TASK and not name.endswith(".md") else kind


@lru_cache(maxsize=1024)
def kind_in(folder: str) -> FileKind | None:
    """The kind of the Markdown files in this folder."""
    if folder in FLEET_FOLDERS:
        return FLEET_FOLDERS[folder]
    tree = tree_of(folder)
    below = folder.removeprefix(tree or "").split("/")
    if tree is None or any(name.startswith(".") or name in _PASSED_OVER for name in below):
        return None
    if tree == LOCKS:
        return FileKind.LOCK
    return FileKind.FOREIGN_TASK if tree in TASK_TREES else FileKind.DECISION


def tree_of(path: str) -> str | None:
    return next((tree for tree in TREES if f"{path}/".startswith(f"{tree}/")), None)


def is_numbered(folder: str) -> bool:
    """A folder such as `012-login` or `T-12` holds one task, and not a group of them."""
    name = folder.rpartition("/")[2]
    return any(char.isdecimal() for char in name) and any(char.isalpha() for char in name)


def showable(name: str) -> str:
    """The name, with a mark in place of each control character and of each byte that is not UTF-8."""
    if name.isprintable():
        return name
    return "".join(
        BAD_LETTER if char < " " or "\x7f" <= char <= "\x9f" or "\ud800" <= char <= "\udfff" else char
        for char in name
    )
