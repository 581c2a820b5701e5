"""Tool calls with their results, cut so that neither pushes the other off the screen."""

from collections.abc import Iterator

from console.ui.kit.lines import Ink, Line, cut, width_of
from console.ui.tabs.parts import MARGIN, brief_fact, label, text
from store.records.calls import Call, Rut


def call_line(name: str, call: Call, width: int, times: int = 1) -> Line:
    """One line. A long call leaves at least half of it to a long result."""
    count = text(f"{times}× " if times > 1 else None, Ink.WARN)
    result, room = _result(call), width - MARGIN - width_of(count)
    summary = cut(text(call.summary, Ink.CODE), max(room // 2, room - width_of(result) - 1))
    return cut([*label(name), *count, *summary, (" ", Ink.TEXT), *result], width)


def repeated_calls(rut: Rut, width: int) -> Iterator[Line]:
    """A lone call that does not fit beside its result gets a line for each."""
    for index, call in enumerate(rut.repeated):
        name, count = "" if index else "Repeated", text(f"{rut.times}× ", Ink.WARN)
        said = [*count, *text(call.summary, Ink.CODE)]
        if len(rut.repeated) == 1 and width_of([*said, *_result(call)]) >= width - MARGIN:
            yield from brief_fact(name, said, width)
            yield from brief_fact("", _result(call), width)
        else:
            yield call_line(name, call, width, rut.times)


def _result(call: Call) -> Line:
    if call.failed:
        return [("✕ ", Ink.BAD), (call.outcome or "failed", Ink.TEXT)]
    return [("→ ", Ink.MUTED), (call.outcome, Ink.TEXT)] if call.outcome else ()
