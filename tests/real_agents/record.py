"""Records tests/coding/recorded/ afresh: `python -m tests.real_agents.record FOLDER_WITH_THE_PROGRAMS`."""

import json
import sys
import tempfile
from pathlib import Path

from console.coding_agents.hook_events import EVENTS
from tests.real_agents.rig import COMMANDS, Rig

RECORDED = Path(__file__).parents[1] / "coding" / "recorded"
HOOK_FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
INIT_KEYS = ("type", "subtype", "cwd", "session_id", "model", "permissionMode", "claude_code_version")


def record(program, script, programs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rig = Rig(folder, programs)
        try:
            hook = {"type": "command", "command": f"(cat; echo) >> {folder}/hooks"}
            settings = rig.project / HOOK_FILES[program]
            settings.parent.mkdir()
            settings.write_text(json.dumps({"hooks": {event: [{"hooks": [hook]}] for event in EVENTS}}))
            stream = events(rig.run(COMMANDS[program], script).stdout)
        finally:
            rig.close()
        hooks = events((folder / "hooks").read_text())
        transcript = events(Path(hooks[-1]["transcript_path"]).read_text())
        kinds = {
            "stream": [
                {key: event[key] for key in INIT_KEYS} if event.get("subtype") == "init" else event
                for event in stream
            ],
            "hooks": hooks,
            # The rest of a transcript is the program's own prompts.
            "transcript": [entry for entry in transcript if is_usage(entry)],
        }
        for kind, lines in kinds.items():
            text = "".join(
                json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines
            )
            text = text.replace(f"{name}/home", "/home/dev").replace(name, "/srv")
            if kind != "transcript" or script == "normal":
                path = RECORDED / f"{program}-{script}-{kind}.jsonl"
                path.write_text(text.replace(name.replace("/", "-").replace("_", "-"), "-srv"))


def events(text):
    return [json.loads(line) for line in text.splitlines() if line]


def is_usage(entry):
    return (
        entry["type"] in ("assistant", "cost-state") or entry.get("payload", {}).get("type") == "token_count"
    )


if __name__ == "__main__":
    RECORDED.mkdir(exist_ok=True)
    for program in COMMANDS:
        for script in ("normal", "refused"):
            record(program, script, sys.argv[1])
