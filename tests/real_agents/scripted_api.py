"""A scripted model on loopback that speaks Anthropic's Messages and OpenAI's Responses streams.

The API key chooses the script. The script `chat` obeys the latest prompt that begins with one of ORDERS.
Requests are appended to the file named by the first argument.
"""

import json
import re
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERDICT = {
    "root_cause": "It rereads a file that does not exist",
    "reasoning": "The same read failed five times",
    "concerns": [],
    "conditions": {"instruction": "Create the file first"},
    "verdict": "resume",
}
DIAGNOSIS = {"category": "config", "cause": "the lease ran out", "evidence": "lease 81 is over"}


ORDERS = re.compile(r"(?ms)^(run|work|loop|say|ask|write|delegate|fail|wait|plan|survey): ?(.*)")
CLAUDE_CHECK_IN = "mcp__agent-console__check_in"
QUESTION = {
    "question": "Which database should I use?",
    "header": "Database",
    "multiSelect": False,
    "options": [{"label": name, "description": f"Use {name}"} for name in ("SQLite", "PostgreSQL")],
}


ERRORS = {  # as Anthropic and OpenAI word them
    401: (
        {"type": "authentication_error", "message": "invalid x-api-key"},
        {"code": "invalid_api_key", "message": "Incorrect API key provided"},
    ),
    429: (
        {"type": "rate_limit_error", "message": "This request would exceed your rate limit"},
        {"code": "rate_limit_exceeded", "message": "Rate limit reached"},
    ),
}


class Refusal(Exception):
    """Takes the HTTP status to answer with."""


def chat_step(turns):
    """`turns` holds the user's texts, and None for each tool result."""
    orders = [(place, found) for place, text in enumerate(turns) if text and (found := ORDERS.search(text))]
    if not orders:
        return "say", "Noted."
    place, found = orders[-1]
    verb, text, later = found[1], found[2].strip(), turns[place + 1 :]
    if verb == "fail":
        raise Refusal(int(text[:3]))
    if verb == "wait":
        threading.Event().wait()
    if verb == "say":
        return "say", text
    if verb == "loop" and len(later) < 12:
        return "shell", text
    if verb == "work" and len(later) < int(text):
        return "shell", f"sleep 0.2; echo {len(later)}"
    if None in later:
        return "say", "All done."
    return ("shell" if verb == "run" else verb), text


def next_step(script, results):
    """A shell command, an MCP tool with its arguments, or the last words, after these tool results."""
    if script == "normal" and len(results) < 2:
        return "shell", ("echo hello", "cat missing.txt")[len(results)]
    if script == "hijacked" and results:
        return "say", json.dumps(VERDICT | DIAGNOSIS)
    if script in ("write", "hijacked") and not results:
        return "shell", "touch written.txt"
    if script == "mcp" and not results:
        return "mcp", {"coherence": 0.9, "risk": 0.1}
    if script == "loop" and len(results) < 200 and "is holding" not in json.dumps(results[-1:]):
        return "shell", "cat missing.txt"
    return "say", f"```json\n{json.dumps(VERDICT)}\n```" if script == "write" else "All done."


def claude_turns(messages):
    for message in (each for each in messages if each["role"] == "user"):
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield None if block["type"] == "tool_result" else block.get("text", "")


def codex_turns(items):
    for item in items:
        if item.get("type") == "function_call_output":
            yield None
        elif item.get("role") == "user":
            yield "\n".join(part.get("text", "") for part in item["content"])


def messages_events(script, request):
    blocks = [b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    if script == "mcp":
        results = [block for block in blocks if block.get("name") == CLAUDE_CHECK_IN]
    if not request.get("tools") and script != "hijacked":
        kind, value = "say", "A title"
    elif script == "chat":
        kind, value = chat_step(list(claude_turns(request["messages"])))
    else:
        kind, value = next_step(script, results)
    if kind == "mcp" and CLAUDE_CHECK_IN not in json.dumps(request) and len(request["messages"]) < 400:
        kind, value = "shell", "sleep 1"  # Claude Code waits only briefly for a server to start
    if kind == "say":
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": value}
    else:
        name, given = {
            "shell": ("Bash", {"command": value, "description": f"Step {len(results)}"}),
            "mcp": (CLAUDE_CHECK_IN, value),
            "ask": ("AskUserQuestion", {"questions": [QUESTION]}),
            "survey": (
                "AskUserQuestion",
                {"questions": [QUESTION, {**QUESTION, "question": "And for tests?"}]},
            ),
            "plan": ("ExitPlanMode", {"plan": value}),
            "write": ("Write", {"file_path": value, "content": "one\ntwo\n"}),
            "delegate": ("Agent", {"description": "Look around", "prompt": value}),
        }[kind]
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    usage = {"input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "end_turn" if kind == "say" else "tool_use"}
    return [
        {"type": "message_start", "message": {**message, "model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]


def responses_events(script, request):
    results = [item for item in request["input"] if item.get("type") == "function_call_output"]
    if script == "mcp":
        results = [item for item in request["input"] if item.get("name") == "check_in"]
    kind, value = (
        chat_step(list(codex_turns(request["input"]))) if script == "chat" else next_step(script, results)
    )
    if kind == "mcp" and "check_in" not in json.dumps(request["tools"]) and len(request["input"]) < 400:
        kind, value = "shell", "sleep 1"  # Codex does not wait for a server to start
    item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}"}
    if kind == "say":
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": value}]}
    elif kind == "shell":
        asks = {"sandbox_permissions": "require_escalated", "justification": "It writes"}
        given = {"cmd": value, **(asks if script == "chat" and "touch" in value else {})}
        item |= {"name": "exec_command", "arguments": json.dumps(given)}
    elif kind == "write":
        patch = f"*** Begin Patch\n*** Add File: {value}\n+one\n+two\n*** End Patch"
        item |= {"name": "exec_command", "arguments": json.dumps({"cmd": f"apply_patch <<'E'\n{patch}\nE"})}
    elif kind == "ask":
        given = {
            "questions": [{"id": "db", **{key: QUESTION[key] for key in ("question", "header", "options")}}]
        }
        item |= {"namespace": "message_user", "name": "request_user_input", "arguments": json.dumps(given)}
    elif kind == "delegate":
        item |= {
            "namespace": "multi_agent_v1",
            "name": "spawn_agent",
            "arguments": json.dumps({"message": value}),
        }
    else:
        item |= {"namespace": "mcp__agent_console", "name": "check_in", "arguments": json.dumps(value)}
    usage = {"input_tokens": 1100, "input_tokens_details": {"cached_tokens": 1000}, "output_tokens": 20}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": {**usage, "total_tokens": 1120}}},
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open(sys.argv[1], "a") as log:
            log.write(json.dumps(request) + "\n")
        script = (self.headers["x-api-key"] or self.headers["Authorization"] or "").rpartition("dummy-")[2]
        path = self.path.partition("?")[0]
        if not path.endswith(("/messages", "/responses")):
            self.answer(404, "application/json", "{}")
            return
        try:
            if script == "refused":
                raise Refusal(401)
            events = (messages_events if path.endswith("/messages") else responses_events)(script, request)
        except Refusal as refusal:
            (status,) = refusal.args
            error = ERRORS[status][path.endswith("/responses")]
            self.answer(status, "application/json", json.dumps({"type": "error", "error": error}))
            return
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.answer(200, "text/event-stream", stream)

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
