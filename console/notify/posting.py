"""One HTTP POST, within a total time limit, that never lets its URL into a log or a cause."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from console.notify.message import Failure

_REPLY_LIMIT = 64 * 1024
_LONGEST_RETRY_AFTER = 3600.0
_BAD_URL = Failure("the url is not a valid http or https address; fix it under [[notify]]", retry=False)
_BAD_PROXY = Failure(
    "the proxy's address is not http://, https:// or socks5://; correct the variable and restart the monitor",
    retry=False,
)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes
    retry_after: float | None


def post_json(
    url: str, body: bytes, headers: Mapping[str, str], seconds: float, *, read_reply: bool
) -> Reply | Failure:
    """POST the body, and give up after `seconds` in all. httpx alone would limit only each read."""
    try:
        with asyncio.Runner(loop_factory=_LoopWithDaemonLookups) as runner:
            return runner.run(asyncio.wait_for(_post(url, body, headers, read_reply), seconds))
    except TimeoutError:
        return Failure(f"no full answer within {seconds:g}s; check the service and the network", retry=True)
    except Exception as error:  # its text may hold the URL, so only its type is told
        return Failure(f"sending failed ({type(error).__name__}); check the url and any proxy", retry=True)


def status_failure(status: int, retry_after: float | None = None) -> Failure:
    if status == 429:
        return Failure("the service is throttling us (HTTP 429)", True, retry_after)
    if status >= 500 or status in (408, 425):
        return Failure(f"the service is failing (HTTP {status})", True, retry_after)
    if 300 <= status < 400:
        return Failure(f"the service redirects (HTTP {status}); set the url to the final address", False)
    return Failure(f"the service refused the notice (HTTP {status}); check the url and secret", False)


class _LoopWithDaemonLookups(asyncio.SelectorEventLoop):
    """A name lookup cannot be cancelled, and in asyncio's own threads a hung one would hold up the exit."""

    async def getaddrinfo(self, *args: Any, **options: Any) -> Any:
        addresses: Future[Any] = Future()
        addresses.set_running_or_notify_cancel()

        def look_up() -> None:
            try:
                addresses.set_result(socket.getaddrinfo(*args, **options))
            except Exception as error:
                addresses.set_exception(error)

        threading.Thread(target=look_up, name="name-lookup", daemon=True).start()
        return await asyncio.wrap_future(addresses)


async def _post(address: str, body: bytes, headers: Mapping[str, str], read_reply: bool) -> Reply | Failure:
    import httpx

    from console.notify.proxies import proxy_for

    for name in ("httpx", "httpcore"):  # they log each URL
        logging.getLogger(name).setLevel(logging.WARNING)
    try:
        url = httpx.URL(address)
    except (httpx.InvalidURL, UnicodeError):
        return _BAD_URL
    has_host = url.host and "%" not in url.host  # httpx escapes what no host name can hold
    if url.scheme not in ("http", "https") or not has_host or not 0 < (url.port or 80) < 65536:
        return _BAD_URL
    address_of_proxy = proxy_for(url.scheme, url.host, url.port)
    try:
        proxy = httpx.Proxy(address_of_proxy) if address_of_proxy else None
    except (ValueError, httpx.InvalidURL):
        return _BAD_PROXY
    transport = httpx.AsyncHTTPTransport(proxy=proxy)  # given one, the client reads no proxy variable
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity", **headers}
    try:
        async with (
            httpx.AsyncClient(timeout=None, transport=transport) as client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            reply = b""
            if read_reply:
                async for chunk in response.aiter_raw():
                    reply += chunk
                    if len(reply) > _REPLY_LIMIT:
                        break
            return Reply(response.status_code, reply, _seconds_in(response.headers.get("Retry-After", "")))
    except httpx.ProxyError:
        return Failure("the proxy refused, or could not reach the service; check its login and the url", True)
    except httpx.ConnectError as error:
        if proxy:
            return Failure(f"through the proxy at {proxy.url.host}: {_why_not_connected(error)}", retry=True)
        return Failure(_why_not_connected(error), retry=True)
    except (httpx.NetworkError, httpx.RemoteProtocolError):
        return Failure("the connection broke before a full answer; check the url and the service", True)


def _why_not_connected(error: BaseException | None) -> str:
    match error:
        case None:
            return "cannot connect; check the url's host name and the network"
        case ssl.SSLCertVerificationError():
            return (
                "the service's certificate is not trusted; check the clock, or name its CA in SSL_CERT_FILE"
            )
        case ssl.SSLError():
            return "the TLS handshake failed; check that the url's scheme and port are right"
        case ConnectionRefusedError():
            return "the connection was refused; check the url, and that the service is up"
        case BaseExceptionGroup():  # one error for each of the host's addresses
            return _why_not_connected(error.exceptions[-1])
    return _why_not_connected(error.__cause__ or error.__context__)


def _seconds_in(retry_after: str) -> float | None:
    return min(float(retry_after), _LONGEST_RETRY_AFTER) if retry_after.isdecimal() else None
