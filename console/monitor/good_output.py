"""Keeps digests of the lines that an agent's good runs printed, so that a crash is not blamed on one."""

from contextlib import suppress
from pathlib import Path

from console.diagnosis.fingerprint import line_digest
from console.diagnosis.lines import LineKind, read_lines
from console.monitor.log import log
from store.files import layout
from store.files.safe_files import open_regular, replace_file

MOST_LINES = 1_000
_MOST_BYTES = 16 * MOST_LINES


def familiar_lines(root: Path, agent_id: str) -> list[str]:
    """The digests, the latest last. There are none before the first good run."""
    with suppress(OSError), open_regular(_path(root, agent_id), follow_links=False) as file:
        return file.read(_MOST_BYTES).decode(errors="replace").split()
    return []


def learn_lines(root: Path, agent_id: str, output: str) -> None:
    """Adds a good run's lines, and drops those seen longest ago. Too slow for the restart path."""
    known = familiar_lines(root, agent_id)
    said = (line_digest(line.text) for line in read_lines(output) if line.kind is LineKind.SAID)
    seen = dict.fromkeys(filter(None, said))
    if seen.keys() <= set(known):
        return
    digests = [*(digest for digest in known if digest not in seen), *seen]
    try:
        replace_file(_path(root, agent_id), "\n".join(digests[-MOST_LINES:]))
    except OSError as error:
        log.warning("what %s prints when it runs well is not recorded: %s", agent_id, error)


def _path(root: Path, agent_id: str) -> Path:
    return root / layout.GOOD_RUNS / f"{agent_id}.lines"
