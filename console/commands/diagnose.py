"""`diagnose`."""

import os
import stat
import sys
from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from typing import BinaryIO

from console.commands import shapes
from console.commands.main import complain
from console.commands.printing import say_fields, say_json
from console.config.load import load_config
from console.diagnosis.diagnose import diagnose as diagnose_log
from console.workspace.options import Options
from store.errors import UsageError, UserError
from store.files import layout
from store.records.diagnosis import Diagnosis, Exit
from store.text import clean
from store.workspace.compose import spell_override

_TAIL_BYTES = 1024 * 1024
_LONGEST_STREAM = 1024 * _TAIL_BYTES


def diagnose(options: Options, args: Namespace) -> int:
    rules = load_config(options.root).diagnosis_rules
    status = None if args.exit_code is None else Exit(args.exit_code)
    log = _end_of(args.file).decode("utf-8", "replace")
    diagnosis = diagnose_log(log, status, rules)
    if diagnosis.evidence and (options.database or os.path.exists(options.root / layout.DATABASE)):
        try:
            diagnosis = _corrected(options, diagnosis, log)
        except UserError as error:
            complain(f"operators' corrections were left out: {error}")
    if args.json:
        say_json(shapes.of_diagnosis(diagnosis))
    else:
        found = (
            ("Category", diagnosis.category),
            ("Cause", diagnosis.cause),
            ("Evidence", diagnosis.evidence),
            ("Source", spell_override(diagnosis)),
        )
        say_fields((*found, *(("Fix", fix) for fix in diagnosis.fixes)))
    return 0


def _corrected(options: Options, diagnosis: Diagnosis, log: str) -> Diagnosis:
    """A supervised run's evidence is masked with the workspace's secrets, and a JSON event's is its words."""
    from console.coding_agents.streams import readable_evidence
    from console.workspace.workspace import Workspace

    with closing(Workspace(replace(options, read_only=True))) as workspace:
        line = clean(diagnosis.evidence or "")
        spellings = (line, readable_evidence(line, clean(log)))
        candidates = (workspace.corrected(replace(diagnosis, evidence=each)) for each in spellings)
        return next((each for each in candidates if each.override), diagnosis)


def _end_of(name: str) -> bytes:
    if name == "-":
        return _end_of_stream(sys.stdin.buffer)
    try:
        # Opening does not wait for a FIFO's writer; one that has a writer, such as <(...), is read.
        with open(name, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode):
                file.seek(max(0, status.st_size - _TAIL_BYTES))
            elif not stat.S_ISFIFO(status.st_mode):
                raise UsageError(f"{name} is a device. Name a log file, or - for standard input.")
            os.set_blocking(file.fileno(), True)
            return _end_of_stream(file)
    except OSError as error:
        raise UsageError(
            f"cannot read {name}: {error.strerror}. Name a log file, or - for standard input."
        ) from None


def _end_of_stream(stream: BinaryIO) -> bytes:
    previous, last, total = b"", b"", 0
    while chunk := stream.read(_TAIL_BYTES):
        previous, last, total = last, chunk, total + len(chunk)
        if total > _LONGEST_STREAM:
            raise UsageError("the input is longer than 1 GiB. Pipe it through `tail -n 400`.")
    data = previous + last
    is_cut = total > len(data) or len(data) >= _TAIL_BYTES
    whole_lines = data.partition(b"\n")[2]
    return whole_lines if is_cut and whole_lines else data
