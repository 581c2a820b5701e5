"""Everything that the queries print, and what a later reading of it has lost."""

from concurrent.futures import ThreadPoolExecutor

_LISTS = ("incidents", "reviews", "events", "notes", "tasks")
# The manual lets the wording of these change. An event's or a note's summary is stored, so it may not.
_WORDING = ("summary", "message", "hold", "outcome")


def read_records(workspace):
    """Map each query to its JSON."""
    status = workspace.status()
    queries = [(name,) for name in _LISTS]
    queries += [("show", agent["id"]) for agent in status["agents"]]
    queries += [("review", "show", review["id"]) for review in workspace.json("reviews")]
    queries += [("logs", name) for name in ("from-text", "suspended")]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda query: workspace.json(*query), queries))
    return {"status": status} | dict(zip(map(" ".join, queries), answers, strict=True))


def assert_nothing_lost(old, new):
    lost = _losses(old, new)
    assert not lost, "\n".join(lost)


def _losses(old, new, path=""):
    """Each place where `new` lacks or changes what `old` holds. New keys are no loss."""
    if isinstance(old, dict) and isinstance(new, dict):
        found = []
        for key, value in old.items():
            if key not in new:
                found.append(f"{path}/{key} is gone")
            elif not _is_reworded(key, old, new):
                found += _losses(value, new[key], f"{path}/{key}")
        return found
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for at, item in enumerate(old) for loss in _losses(item, new[at], f"{path}/{at}")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def _is_reworded(key, old, new):
    is_history = "at" in old
    return key in _WORDING and not is_history and bool(old[key]) and bool(new[key])
