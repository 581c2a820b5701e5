"""How two snapshots differ, in a few short lines."""

from collections.abc import Callable, Collection, Iterator, Mapping

from console.monitor.changes.survey import MOST_COMMITS
from store.records.snapshots import Checkout, RunSnapshot
from store.text import one_line

NOTHING_CHANGED = "nothing changed since its last good run"
NO_GOOD_RUN = "no good run is on record to compare with"
_NAMED = 5
_COMMITS_NAMED = 3

CommitsBetween = Callable[[str, str], tuple[list[str], list[str]] | None]


def differences(
    old: RunSnapshot, new: RunSnapshot, commits_between: CommitsBetween, digest_now: Callable[[str], str]
) -> list[str]:
    """Never empty. What could not be compared is said, so that "nothing changed" can be believed."""
    lines = []
    if keys := [key for key in new.entry if old.entry.get(key, new.entry[key]) != new.entry[key]]:
        lines.append(f"config entry changed: {_listed(keys)}")
    if old.variables is not None and new.variables is not None:
        lines += _variables(old.variables, new.variables)
    files = {name for name, digest in new.programs.items() if old.programs.get(name, digest) != digest}
    if old.versions is not None and new.versions is not None:
        versions = _differing(old.versions, new.versions)
        files -= set(versions)
        lines += _versions(versions, old.versions, new.versions)
    if old.checkout and new.checkout:
        lines += _commits(old.checkout.commit, new.checkout.commit, commits_between)
        if edited := _edited(old.checkout, new.checkout, digest_now):
            lines.append(f"uncommitted changes: {_listed(edited)}")
            files -= set(edited)
    if files:
        lines.append(f"program changed: {_listed(sorted(files))}")
    return [*(lines or [NOTHING_CHANGED]), *(f"not compared: {gap}" for gap in new.gaps or old.gaps)]


def _variables(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    differing = _differing(old, new)
    for what, names in (
        ("changed", [name for name in differing if name in old and name in new]),
        ("removed", [name for name in differing if name not in new]),
        ("added", [name for name in differing if name not in old]),
    ):
        if names:
            yield f"variable{'s' if len(names) > 1 else ''} {what}: {_listed(names)}"


def _versions(names: list[str], old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for name in names[:_NAMED]:
        yield f"{name}: {old.get(name, 'none')} → {new.get(name, 'none')}"
    if names[_NAMED:]:
        yield f"other versions changed: {_listed(names[_NAMED:])}"


def _commits(old: str | None, new: str | None, commits_between: CommitsBetween) -> Iterator[str]:
    if old == new:
        return
    between = commits_between(old, new) if old and new else None
    if between is None:
        yield f"commit: {(old or 'none')[:7]} → {(new or 'none')[:7]}"
        return
    at_least = "at least " if sum(map(len, between)) >= MOST_COMMITS else ""
    for what, commits in zip(("new", "dropped"), between, strict=True):
        count = f"{at_least}{len(commits)} {what} commits" if len(commits) > 1 else f"{what} commit"
        if commits:
            yield f"{count}: {_listed(commits, _COMMITS_NAMED, '; ')}"


def _edited(old: Checkout, new: Checkout, digest_now: Callable[[str], str]) -> list[str]:
    """A file that was dirty then counts only if it has changed, which includes a change that was undone."""
    if old.dirty is None or new.dirty is None:
        return []
    clean_again = {name: digest_now(name) for name in old.dirty.keys() - new.dirty.keys()}
    return _differing(old.dirty, new.dirty | clean_again)


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [name for name in {**new, **old} if old.get(name) != new.get(name)]


def _listed(texts: Collection[str], most: int = _NAMED, separator: str = ", ") -> str:
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return separator.join(one_line(text, 80) for text in list(texts)[:most]) + rest
