"""The way from an operator to a waiting hook: one socket for each request, in a folder of the user's own.

Writing a file cannot speak to a socket, so an agent that may only write files cannot answer.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from console.coding_agents.signals import object_at, text_at
from store.files import layout

PATIENCE_SECONDS = 2.0
_LONGEST_MESSAGE = 32 * 1024 * 1024


class Receipt(StrEnum):
    TAKEN = "taken"
    GONE = "gone"
    FROM_AN_AGENT = "from_an_agent"
    UNCONFIRMED = "unconfirmed"


@dataclass(frozen=True, slots=True)
class HookRequest:
    """What a hook waits on. No text here is cleaned yet."""

    conversation_id: str
    id: str
    seal: str
    """Known only to this run of the hook, so that an answer cannot reach a later one."""
    tool: str
    given: dict[str, Any]


def requests_folder() -> str:
    return os.path.join(os.path.dirname(layout.home_workspace()), "requests")


def socket_name(conversation_id: str, request_id: str) -> str:
    from hashlib import sha256

    return f"{_prefix(conversation_id)}{sha256(request_id.encode(errors='replace')).hexdigest()[:16]}"


def _prefix(conversation_id: str) -> str:
    return "".join(filter(str.isalnum, conversation_id))[-16:] + "."


@contextmanager
def address_of(name: str) -> Iterator[str]:
    """A socket's address holds about 100 bytes, so Linux reaches it through the open folder."""
    folder = os.open(requests_folder(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        short = f"/proc/self/fd/{folder}"
        yield os.path.join(short if os.path.isdir(short) else requests_folder(), name)
    finally:
        os.close(folder)


def write_message(connection: socket.socket, message: object) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def read_message(connection: socket.socket) -> object:
    with connection.makefile("rb") as stream:
        return json.loads(stream.readline(_LONGEST_MESSAGE))


def waiting_requests(conversation_id: str, patience: float = PATIENCE_SECONDS) -> list[HookRequest]:
    """What this conversation's hooks say that they wait on, the earliest first."""
    found = []
    for name in _names(conversation_id):
        with suppress(OSError, ValueError), _connected(name, patience) as connection:
            write_message(connection, {})
            told = read_message(connection)
            if text_at(told, "conversation_id") == conversation_id:
                texts = (text_at(told, key) for key in ("id", "seal", "tool"))
                request_id, seal, tool = texts
                found.append(HookRequest(conversation_id, request_id, seal, tool, object_at(told, "given")))
    return found


def deliver(request: HookRequest, decision: dict[str, object]) -> Receipt:
    try:
        with _connected(socket_name(request.conversation_id, request.id), PATIENCE_SECONDS) as connection:
            write_message(connection, {"seal": request.seal, "decision": decision})
            return Receipt(text_at(read_message(connection), "receipt"))
    except TimeoutError:
        return Receipt.UNCONFIRMED
    except (OSError, ValueError):
        return Receipt.GONE


def _names(conversation_id: str) -> list[str]:
    try:
        ours = [e for e in os.scandir(requests_folder()) if e.name.startswith(_prefix(conversation_id))]
    except OSError:
        return []
    dated = []
    for entry in ours:
        with suppress(OSError):  # its hook has just left
            dated.append((entry.stat().st_mtime_ns, entry.name))
    return [name for _, name in sorted(dated)]


@contextmanager
def _connected(name: str, patience: float) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as connection, address_of(name) as address:
        connection.settimeout(patience)
        connection.connect(address)
        yield connection
