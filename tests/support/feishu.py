"""A Feishu custom bot on loopback that enforces the documented rules.

with FeishuServer() as feishu:
    ...  # give feishu.url and feishu.secret to the product, or append feishu.config to its config
    assert "OPENAI_API_KEY" in wait_for(lambda: feishu.messages)[0].text
"""

import base64
import hashlib
import hmac
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PATH = "/open-apis/bot/v2/hook/0f6d2c1e-7b3a-4e59-9c84-5a1d0e2b7f63"


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: bytes


@dataclass(frozen=True)
class Card:
    title: str
    text: str
    """The title and everything below it."""
    colour: str
    mentions: tuple
    size: int


class LoopbackServer:
    """Records every POST, and answers 200 unless told otherwise. By itself, a generic webhook."""

    def __init__(self, tls=None, host="127.0.0.1"):
        self._host = host
        self.requests = []
        self._tls = tls
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._answer = self._stall = None
        self._times = None

    def __enter__(self):
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(OSError):  # the client gave up
                    outer._handle(self)

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer((self._host, 0), Handler)
        self._server.daemon_threads = False  # so that closing waits for them
        self.port = self._server.server_port
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self._tls else 'http'}://{self._host}:{self.port}/hooks/c2f1e07a9b4d4c6e8f35"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,))
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def answer(self, status, body=b"", headers=None, times=None):
        """Answer so, without accepting anything, for that many requests or until `accept`."""
        with self._lock:
            self._answer, self._times = (status, body, headers or {}), times

    def stall(self, drip=None):
        """Until `accept`, never finish answering: say nothing, or drip "headers" or "body" bytewise."""
        self._stall = drip or "silence"

    def accept(self):
        self._answer = self._stall = None

    def _respond(self, request):
        return 200, b"ok", {}

    def _handle(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        request = Request(handler.path, {key.lower(): value for key, value in handler.headers.items()}, body)
        self.requests.append(request)
        if stall := self._stall:
            self._drag_on(handler.wfile, stall)
            return
        with self._lock:
            status, body, headers = self._answer or self._respond(request)
            if self._answer and self._times is not None:
                self._times -= 1
                self._answer = self._answer if self._times else None
        handler.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    def _drag_on(self, out, stall):
        if stall != "silence":
            out.write(b"HTTP/1.1 200 OK\r\n" + (b"X-Slow: " if stall == "headers" else b"\r\n"))
        while self._stall and not self._closing.wait(0.02):
            if stall != "silence":
                out.write(b"x")


class FeishuServer(LoopbackServer):
    """`messages` holds the accepted cards, `refusals` the codes of those that broke a rule."""

    def __init__(self, secret="Zq8vN3kT5wXb7LmR2cYd4e", keyword=None):
        super().__init__()
        self.secret = secret
        self.keyword = keyword
        self.messages = []
        self.refusals = []
        self._arrivals = []

    def __enter__(self):
        super().__enter__()
        self.url = f"http://127.0.0.1:{self.port}{_PATH}"
        return self

    @property
    def config(self):
        secret = f'secret = "{self.secret}"\n' if self.secret else ""
        return f'\n[[notify]]\nkind = "feishu"\nurl = "{self.url}"\n{secret}'

    def refuse(self, code, msg="refused", status=200, times=None):
        """11232 is throttling, which a retry cures; 19021 is a bad signature, which it does not."""
        self.answer(status, json.dumps({"code": code, "msg": msg, "data": {}}).encode(), times=times)

    def _respond(self, request):
        code, msg = self._judge(request)
        if code:
            self.refusals.append(code)
        return 200, json.dumps({"code": code, "msg": msg, "data": {}}).encode(), {}

    def _judge(self, request):
        if request.path != _PATH:
            return 19001, "param invalid: incoming webhook access token invalid"
        now = time.monotonic()
        self._arrivals = [at for at in self._arrivals if now - at < 60] + [now]
        if len(self._arrivals) > 100 or sum(now - at < 1 for at in self._arrivals) > 5:
            return 11232, "frequency limited"
        if len(request.body) > 20_000 or request.headers.get("content-type") != "application/json":
            return 9499, "Bad Request"
        try:
            body = json.loads(request.body)
            card = _read_card(body, len(request.body))
        except (ValueError, LookupError, TypeError):
            return 9499, "Bad Request"
        if self.secret and not self._is_signed(body):
            return 19021, "sign match fail or timestamp is not within one hour from current time"
        if self.keyword and self.keyword not in card.text:
            return 19024, "Key Words Not Found"
        self.messages.append(card)
        return 0, "success"

    def _is_signed(self, body):
        timestamp = body.get("timestamp")
        if not isinstance(timestamp, str) or abs(time.time() - int(timestamp)) > 3600:
            return False
        digest = hmac.new(f"{timestamp}\n{self.secret}".encode(), digestmod=hashlib.sha256).digest()
        return body.get("sign") == base64.b64encode(digest).decode()


def _read_card(body, size):
    if body["msg_type"] != "interactive" or "content" in body:
        raise ValueError("not a card")
    header = body["card"]["header"]
    texts = [header["title"]]
    for element in body["card"]["elements"]:
        texts += element["elements"] if element["tag"] == "note" else [element["text"]]
    text = "\n".join(part["content"] for part in texts)
    # Nothing documents that plain_text ignores these tags, so they count wherever they stand.
    mentions = re.findall(r"""<\s*at\s+(?:user_)?id\s*=\s*["']?([\w-]+)""", text, re.IGNORECASE)
    return Card(header["title"]["content"], text, header["template"], tuple(mentions), size)
