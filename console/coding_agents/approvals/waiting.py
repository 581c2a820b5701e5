"""The hook's side: offer one request, and wait until an operator answers it or its prompt closes."""

import os
import signal
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil

from console.coding_agents.approvals import channel
from console.coding_agents.approvals.channel import Receipt
from console.coding_agents.approvals.prompts import Prompt
from console.coding_agents.signals import object_at, text_at

_LOOK_SECONDS = 0.2
_CALL_IS_WRITTEN_WITHIN = 0.5


def await_decision(event: dict[str, object], prompt: Prompt) -> dict[str, object] | None:
    """An operator's decision, or None, which leaves it to the program's own prompt."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the socket is removed
    conversation_id, seal = text_at(event, "session_id"), os.urandom(16).hex()
    program = psutil.Process(prompt.program_pid)
    with _listening(conversation_id, _ids_for(prompt)) as (listener, request_id):
        request = {
            "conversation_id": conversation_id,
            "id": request_id,
            "seal": seal,
            "tool": text_at(event, "tool_name"),
            "given": object_at(event, "tool_input"),
        }
        while program.is_running() and prompt.is_open(request_id):
            with suppress(OSError, ValueError, psutil.Error), listener.accept()[0] as connection:
                connection.settimeout(channel.PATIENCE_SECONDS)
                message = channel.read_message(connection)
                if not prompt.is_open(request_id):
                    break
                if not (decision := object_at(message, "decision")):
                    channel.write_message(connection, request)
                elif text_at(message, "seal") != seal:
                    channel.write_message(connection, {"receipt": Receipt.GONE})
                elif _descends_from(connection, prompt.program_pid):
                    channel.write_message(connection, {"receipt": Receipt.FROM_AN_AGENT})
                else:
                    # This fails if the operator has given up, and their answer is then dropped.
                    channel.write_message(connection, {"receipt": Receipt.TAKEN})
                    return decision
    return None


def _ids_for(prompt: Prompt) -> list[str]:
    """The call's own id if the transcript has it, since that is shown before the hook has started."""
    deadline = time.monotonic() + _CALL_IS_WRITTEN_WITHIN
    while prompt.names_its_call and not prompt.call_ids() and time.monotonic() < deadline:
        time.sleep(0.02)
    return [*prompt.call_ids(), f"req_{os.urandom(8).hex()}"]


@contextmanager
def _listening(conversation_id: str, ids: list[str]) -> Iterator[tuple[socket.socket, str]]:
    """Takes the first id that no other hook has."""
    folder = channel.requests_folder()
    os.makedirs(folder, 0o700, exist_ok=True)
    os.chmod(folder, 0o700)
    _sweep(folder)
    taken = os.listdir(folder)
    request_id = next(each for each in ids if channel.socket_name(conversation_id, each) not in taken)
    name = channel.socket_name(conversation_id, request_id)
    with socket.socket(socket.AF_UNIX) as listener, channel.address_of(name) as address, ExitStack() as stack:
        listener.bind(address)
        stack.callback(os.unlink, address)
        listener.listen()
        listener.settimeout(_LOOK_SECONDS)
        yield listener, request_id


def _sweep(folder: str) -> None:
    """Remove the sockets of hooks that were killed. A new one may not be listening yet."""
    for name in os.listdir(folder):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe, channel.address_of(name) as address:
            probe.setblocking(False)
            if os.path.getmtime(address) < time.time() - 60:
                try:
                    probe.connect(address)
                except ConnectionRefusedError:
                    os.unlink(address)


def _descends_from(connection: socket.socket, pid: int) -> bool:
    """Whether the session itself started the caller. Only Linux names the caller."""
    if not hasattr(socket, "SO_PEERCRED"):
        return False
    caller, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid in (caller, *(parent.pid for parent in psutil.Process(caller).parents()))
