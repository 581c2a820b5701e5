"""A row as a few compressed bytes. Columns go by name, so a version outlives the adding of one."""

import json
import zlib
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

from store.db import rows
from store.db.fleet import Record
from store.db.tables import Json, Word
from store.records.agents import Agent

Convert = Callable[[Any], Any]
_WITHOUT_HEADER = -15


def compress(plain: bytes, base: bytes = b"") -> bytes:
    """What it shares with `base` takes almost no room."""
    compressor = zlib.compressobj(wbits=_WITHOUT_HEADER, zdict=base)
    return compressor.compress(plain) + compressor.flush()


def expand(data: bytes, base: bytes = b"") -> bytes:
    return zlib.decompressobj(wbits=_WITHOUT_HEADER, zdict=base).decompress(data)


def pack(record: Record) -> bytes:
    kind: type = type(record)
    converters = _converters(kind)
    values = rows.values_of(record)
    stored = {name: converters[name][0](value) for name, value in values.items() if value is not None}
    return json.dumps(stored, separators=(",", ":")).encode()


def unpack(kind: type, packed: bytes) -> Record:
    stored = json.loads(packed)
    values = (read(stored[name]) if name in stored else None for name, (_, read) in _converters(kind).items())
    record: Record = (rows.agent_of if kind is Agent else kind)(*values)
    return record


@cache
def _converters(kind: type) -> dict[str, tuple[Convert, Convert]]:
    """For each column, to JSON and back."""
    return {column.name: _for_type(column.type) for column in rows.select_records(kind).selected_columns}


def _for_type(column_type: Any) -> tuple[Convert, Convert]:
    if isinstance(column_type, Json):
        return column_type.to_text, column_type.from_text
    if isinstance(column_type, Word):
        return str, column_type.words
    if getattr(column_type, "impl", column_type).python_type is datetime:
        return datetime.isoformat, datetime.fromisoformat
    return _unchanged, _unchanged


def _unchanged(value: Any) -> Any:
    return value
