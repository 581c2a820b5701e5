"""Finds out what runs while a store's write transaction is open."""

from contextlib import ExitStack, contextmanager
from pkgutil import resolve_name
from unittest.mock import patch


@contextmanager
def calls_under_lock(store, *names):
    """Yields a list of the calls to these functions that were made in a transaction. Each must be called."""
    offenders, called, open_writes = [], set(), []
    real_write = store.write

    @contextmanager
    def write():
        with real_write() as tx:
            open_writes.append(tx)
            try:
                yield tx
            finally:
                open_writes.pop()

    def spy(name, function):
        def call(*arguments, **options):
            called.add(name)
            if open_writes:
                offenders.append(name)
            return function(*arguments, **options)

        return call

    with ExitStack() as stack:
        stack.enter_context(patch.object(store, "write", write))
        for name in names:
            stack.enter_context(patch(name, spy(name, resolve_name(name))))
        yield offenders
    assert called == set(names)
