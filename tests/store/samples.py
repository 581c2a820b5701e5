"""Records built from their own type hints, so that a new field is tested without being listed."""

import itertools
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import datetime, timedelta
from enum import Enum
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from store.db import rows
from store.db.fleet import KINDS
from store.db.queries import history
from store.records.diagnosis import Diagnosis, Override
from tests.support.fleet import T0

HAPPENINGS = [kind for kind in rows.TABLE_OF if kind not in KINDS]
_numbers = itertools.count(1)


def sample(shape, full=True):
    """With every field set, or with only those that have no default."""
    number, origin, parts = next(_numbers), get_origin(shape), get_args(shape)
    if shape is Override:  # it holds a diagnosis, which could hold another without end
        return Override(sample(str), sample(datetime), sample(Diagnosis, full=False))
    if is_dataclass(shape):
        hints = get_type_hints(shape)
        names = [field.name for field in fields(shape) if full or field.default is MISSING]
        record = shape(**{name: sample(hints[name], full) for name in names})
        return replace(record, gone=False) if "gone" in hints else record
    if origin in (UnionType, Union):
        return None if not full and type(None) in parts else sample(parts[0], full)
    if origin is tuple:
        return tuple(sample(part, full) for part in ([parts[0]] * 2 if parts[-1] is ... else parts))
    if origin is Literal:
        return parts[0]
    if issubclass(shape, Enum):
        return list(shape)[-1]
    return {
        str: f"崩溃 '{number}' \"%s\" :x \\ 🙂\n",
        int: number,
        float: number + 0.123456789012,
        bool: True,
        datetime: T0 + timedelta(seconds=number, microseconds=7),
        timedelta: timedelta(seconds=number, microseconds=7),
    }[shape]


def fill(store):
    """Two rows of every kind. Returns them as `contents` would."""
    made = {kind: [sample(kind), sample(kind, full=False)] for kind in rows.TABLE_OF}
    with store.write() as tx:
        for kind, records in made.items():
            for record in records:
                (tx.put if kind in KINDS else tx.add)(record)
        tx.texts["report"] = "# 报告"
        tx.is_first_sight("seen")
    return {kind: set(records) for kind, records in made.items()}


def contents(store):
    store.refresh()
    found = {kind: set(store.fleet.tables[kind].values()) for kind in KINDS}
    found |= {kind: set(cases.with_settled()) for kind, cases in store.fleet.cases.items()}
    return found | {kind: set(history(store, kind, None)) for kind in HAPPENINGS}
