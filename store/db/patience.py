"""A PostgreSQL connection that gives up on a server that has stopped answering.

A frozen server's kernel still acknowledges every packet, so no TCP setting notices it, and the server's
own timeouts are frozen with it.
"""

import time
from collections.abc import Generator
from typing import Any

import psycopg

_PROBE_AFTER_SECONDS = 3.0
_GIVE_UP_AFTER_SECONDS = 60.0
"""For when only our own session is frozen. It outlasts `lock_timeout`."""


class WatchfulConnection(psycopg.Connection[Any]):
    parameters: dict[str, Any] | None = None
    """How to reach the server again, to tell a slow answer from none."""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange several times a second, with a false value if nothing has come."""
        heard_at = probed_at = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    heard_at = probed_at = now
                elif now - probed_at > _PROBE_AFTER_SECONDS:
                    if now - heard_at > _GIVE_UP_AFTER_SECONDS or not self._server_answers():
                        self.close()
                        raise psycopg.OperationalError("the server does not answer")
                    probed_at = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _server_answers(self) -> bool:
        try:
            if self.parameters is not None:
                psycopg.connect(**self.parameters).close()
        except psycopg.Error as error:  # a refusal is an answer
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        return True
