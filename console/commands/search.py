"""`search`. Hits are printed as they are found, so that memory stays flat."""

import gc
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from console.commands.printing import coloured, json_of, moment, say
from console.commands.snapshot import snapshot
from console.commands.times import since_of
from console.fleet.search.searching import Hit, TextSearch
from console.workspace.options import Options
from store.text import one_line

_PROGRESS_SECONDS = 0.2


def search(options: Options, args: Namespace) -> int:
    with snapshot(options) as look:
        since = since_of(args.since, look.workspace.now())
        searching = TextSearch(look.workspace, args.text, since, args.agent)
    gc.enable()
    with closing(_SearchProgress(searching)) as progress:
        hits = progress.hits()
        wanted = islice(hits, args.limit or None)
        count = _print_json(wanted) if args.json else _print_lines(wanted, searching)
        is_cut = next(hits, None) is not None
    remarks = list(searching.unreadable)
    if is_cut:
        remarks.append(f"There are more than {count:,} hits. Give --agent or --since, or --limit 0 for all.")
    elif not count and not args.json:
        remarks.append(f"No log, conversation or report holds {one_line(args.text, 60)!r}.")
    for remark in remarks:
        print(remark, file=sys.stderr)
    return 0


def _print_lines(hits: Iterator[Hit], searching: TextSearch) -> int:
    count = 0
    for hit in hits:
        at = moment(hit.at) if hit.at else None
        place = "  ".join(filter(None, (hit.source.agent_id, hit.source.kind, at)))
        line = searching.pattern.sub(lambda match: coloured(match[0], "yellow"), hit.line.strip())
        print(f"{coloured(place, 'dim')}  {line}")
        count += 1
    return count


def _print_json(hits: Iterator[Hit]) -> int:
    count = 0
    print("[", end="")
    try:
        for hit in hits:
            source = hit.source
            shape = {"agent_id": source.agent_id, "source": source.kind, "at": hit.at, "line": hit.line}
            print("," if count else "", json_of(shape | {"path": source.name}), sep="", end="")
            count += 1
    finally:
        say("]")
    return count


class _SearchProgress:
    """Shown on a terminal while no hit comes."""

    def __init__(self, searching: TextSearch) -> None:
        self._searching = searching
        self._is_shown = False

    def hits(self) -> Iterator[Hit]:
        due = time.monotonic() + _PROGRESS_SECONDS
        for hits in self._searching.steps():
            if hits:
                self.close()
                yield from hits
            elif time.monotonic() > due and sys.stderr.isatty():
                words = f"\rSearched {self._searching.share_done:.0%}; Ctrl+C stops"
                print(words, end="", file=sys.stderr, flush=True)
                self._is_shown, due = True, time.monotonic() + _PROGRESS_SECONDS

    def close(self) -> None:
        if self._is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._is_shown = False
