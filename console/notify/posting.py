"""One HTTP POST, within a total time limit, that never lets its URL into a log or a cause."""

import logging
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from console.notify.message import Failure

_REPLY_LIMIT = 64 * 1024
_LONGEST_RETRY_AFTER = 3600.0
_BAD_URL = Failure("the url is not a valid http or https address; fix it under [[notify]]", retry=False)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    retry_after: float | None


def post_json(
    url: str, body: bytes, headers: Mapping[str, str], seconds: float, *, read_reply: bool
) -> Reply | Failure:
    # httpx limits each read, not the whole, and a name lookup not at all. So it gets a thread to be left in.
    exchange = _Exchange(url, body, headers, seconds, read_reply)
    thread = threading.Thread(target=exchange.run, name="notice", daemon=True)
    thread.start()
    thread.join(seconds)
    outcome = exchange.outcome
    exchange.hang_up()
    return outcome or _too_slow(seconds)


def status_failure(status: int, retry_after: float | None = None) -> Failure:
    if status == 429:
        return Failure("the service is throttling us (HTTP 429)", True, retry_after)
    if status >= 500 or status in (408, 425):
        return Failure(f"the service is failing (HTTP {status})", True, retry_after)
    if 300 <= status < 400:
        return Failure(f"the service redirects (HTTP {status}); set the url to the final address", False)
    return Failure(f"the service refused the notice (HTTP {status}); check the url and secret", False)


def _too_slow(seconds: float) -> Failure:
    return Failure(f"no full answer within {seconds:g}s; check the service and the network", retry=True)


class _Exchange:
    def __init__(
        self, url: str, body: bytes, headers: Mapping[str, str], seconds: float, read_reply: bool
    ) -> None:
        self.outcome: Reply | Failure | None = None
        self._url = url
        self._body = body
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **headers}
        self._seconds = seconds
        self._read_reply = read_reply
        self._lock = threading.Lock()
        self._line: socket.socket | None = None
        self._abandoned = False

    def run(self) -> None:
        try:
            self.outcome = self._post()
        except Exception as error:  # its text may hold the URL, so only its type is told
            self.outcome = Failure(
                f"sending failed ({type(error).__name__}); check the url and any proxy", True
            )

    def hang_up(self) -> None:
        with self._lock:
            self._abandoned = True
            if self._line:
                with suppress(OSError):
                    self._line.shutdown(socket.SHUT_RDWR)
                self._line.close()
                self._line = None

    def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if not event.endswith("connect_tcp.complete"):
            return
        with self._lock:
            self._line = info["return_value"].get_extra_info("socket").dup()  # TLS detaches the original
        if self._abandoned:
            self.hang_up()

    def _post(self) -> Reply | Failure:
        import httpx

        for name in ("httpx", "httpcore"):  # they log each URL
            logging.getLogger(name).setLevel(logging.WARNING)
        try:
            url = httpx.URL(self._url)
        except (httpx.InvalidURL, UnicodeError):
            return _BAD_URL
        has_host = url.host and "%" not in url.host  # httpx escapes what no host name can hold
        if url.scheme not in ("http", "https") or not has_host or not 0 < (url.port or 80) < 65536:
            return _BAD_URL
        # A transport of its own keeps a request to this machine away from any proxy.
        direct = httpx.HTTPTransport() if url.host in ("localhost", "127.0.0.1", "::1") else None
        try:
            with (
                httpx.Client(timeout=self._seconds, transport=direct) as client,
                client.stream(
                    "POST", url, content=self._body, headers=self._headers, extensions={"trace": self._trace}
                ) as response,
            ):
                body = b""
                for chunk in response.iter_raw() if self._read_reply else ():
                    body += chunk
                    if len(body) > _REPLY_LIMIT:
                        break
                return Reply(response.status_code, body, _seconds_in(response.headers.get("Retry-After", "")))
        except httpx.TimeoutException:
            return _too_slow(self._seconds)
        except httpx.ConnectError as error:
            return Failure(_why_not_connected(str(error)), retry=True)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            return Failure("the connection broke before a full answer; check the url and the service", True)


def _why_not_connected(error: str) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in error:
        return "the service's certificate is not trusted; check the clock, or name its CA in SSL_CERT_FILE"
    if "SSL" in error:
        return "the TLS handshake failed; check that the url's scheme and port are right"
    if "refused" in error:
        return "the connection was refused; check the url, and that the service is up"
    return "cannot connect; check the url's host name and the network"


def _seconds_in(retry_after: str) -> float | None:
    return min(float(retry_after), _LONGEST_RETRY_AFTER) if retry_after.isdecimal() else None
