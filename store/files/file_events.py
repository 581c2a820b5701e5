"""Batches of changed paths: from inotify on Linux, and from watchfiles elsewhere."""

import logging
import os
import select
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import cycle

Batch = set[str] | None
"""None if events may have been lost."""

_LONGEST_BATCH_MS = 40
_BURST = 4096  # the system's queue may have overflowed, which watchfiles does not report


@dataclass(frozen=True, slots=True)
class Watches:
    flat: list[str]
    trees: list[str]
    step_ms: int
    """Events that come within so long of each other are one batch."""
    skip_forbidden: bool = False
    written_often: str | None = None
    """One of `flat`, where it is enough to hear of a written file once it is touched or closed."""


class Stopper(threading.Event):
    """Setting it also ends a wait for events."""

    def __init__(self) -> None:
        super().__init__()
        self._guard = threading.Lock()
        self._waiters: set[int] = set()

    def set(self) -> None:
        super().set()
        with self._guard:
            for descriptor in self._waiters:
                os.write(descriptor, b".")

    @contextmanager
    def descriptor(self) -> Iterator[int]:
        """It becomes readable at a later `set`."""
        reading, writing = os.pipe()
        with self._guard:
            self._waiters.add(writing)
        try:
            yield reading
        finally:
            with self._guard:
                self._waiters.remove(writing)
            os.close(reading)
            os.close(writing)


def batches(watches: Watches, stopper: Stopper, patience: float) -> Generator[Batch, None, None]:
    """The first is empty, and comes once the watches are set. An empty one follows `patience` quiet seconds.

    Raises OSError or RuntimeError.
    """
    if sys.platform == "linux":
        return _from_inotify(watches, stopper, patience)
    return _from_watchfiles(watches, stopper)


def _from_inotify(watches: Watches, stopper: Stopper, patience: float) -> Generator[Batch, None, None]:
    from store.files import inotify

    kinds = inotify.TOUCHED | inotify.APPEARED | inotify.VANISHED | inotify.ITSELF_GONE
    in_trees: set[str] = set()

    def watch(folder: str) -> bool:
        writes = inotify.CLOSED_BY_WRITER if folder == watches.written_often else inotify.MODIFIED
        try:
            events.watch(folder, kinds | writes)
        except (FileNotFoundError, NotADirectoryError):
            return False  # the folder above tells of that
        except PermissionError:
            if not watches.skip_forbidden:
                raise
            return False
        return True

    def watch_tree(top: str) -> None:
        """Each folder is listed after it is watched, so that none slips between. A link ends the descent."""
        waiting = [top]
        while waiting:
            if watch(folder := waiting.pop()) and (folder == top or not os.path.islink(folder)):
                in_trees.add(folder)
                waiting += [os.path.join(folder, name) for name in next(os.walk(folder), ("", ()))[1]]

    with closing(inotify.Inotify()) as events, stopper.descriptor() as stopped:
        for folder in watches.flat:
            watch(folder)
        for folder in watches.trees:
            watch_tree(folder)
        poller = select.poll()
        poller.register(events, select.POLLIN)
        poller.register(stopped, select.POLLIN)
        yield set()
        while not stopper.is_set():
            if poller.poll(patience * 1000):
                stopper.wait(watches.step_ms / 1000)
            heard = events.take()
            for folder, name, kind in heard:
                if kind & inotify.APPEARED and folder in in_trees:
                    watch_tree(os.path.join(folder, name))
            if any(event.kind & inotify.OVERFLOWED for event in heard):
                yield None
            else:
                yield {os.path.join(folder, name) if name else folder for folder, name, _ in heard}


def _from_watchfiles(watches: Watches, stopper: Stopper) -> Generator[Batch, None, None]:
    from watchfiles import watch  # slow to import, so not on the thread that starts us

    # It logs every batch, which in a watched folder would cause the next.
    logging.getLogger("watchfiles.main").setLevel(logging.WARNING)
    with ExitStack() as stack:
        sources = []
        for folders, recursive in ((watches.flat, False), (watches.trees, True)):
            if folders:
                source = watch(
                    *folders,
                    watch_filter=None,
                    step=watches.step_ms,
                    debounce=_LONGEST_BATCH_MS,
                    rust_timeout=1,
                    yield_on_timeout=True,
                    stop_event=stopper,
                    recursive=recursive,
                    ignore_permission_denied=watches.skip_forbidden,
                )
                sources.append(stack.enter_context(closing(source)))
                next(source, None)  # sets its watches
        yield set()
        # One watcher is either recursive or not. Taking turns costs half the wake-ups of two threads.
        for source in cycle(sources):
            if (changes := next(source, None)) is None:
                return
            yield None if len(changes) >= _BURST else {path for _, path in changes}
