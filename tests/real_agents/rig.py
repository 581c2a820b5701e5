"""Runs the real programs with an empty environment, in a network namespace that has only loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# With process ids of its own, everything that a test started ends when the namespace's first process does.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
ISOLATED += ["sh", "-c", 'ip link set lo up && "$@"; exit', "sh"]
PROMPT = "Do the task."
CLAUDE = ["claude", "-p", PROMPT, "--allowedTools", "Bash"]
COMMANDS = {
    "claude": [*CLAUDE, "--output-format", "stream-json", "--verbose"],
    # Nobody is there to approve our own hooks under /hooks; Codex has this flag for such runs.
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "--json", PROMPT],
}
CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0

# Otherwise a sandbox that is killed leaves an empty .git in the machine's /tmp.
[sandbox_workspace_write]
exclude_slash_tmp = true

[projects."{project}"]
trust_level = "trusted"
"""


class Rig:
    def __init__(self, folder, programs):
        self.home, self.project, self.requests = (
            folder / "home",
            folder / "project",
            folder / "requests.jsonl",
        )
        (self.home / ".codex").mkdir(parents=True)
        (folder / "tmp").mkdir()
        subprocess.run(["git", "init", "-q", self.project], check=True)
        folders = [programs, Path(sys.executable).parent, Path(shutil.which("node")).parent]
        path = os.pathsep.join(map(str, [*folders, "/usr/bin", "/bin", "/usr/sbin", "/sbin"]))
        server = [sys.executable, Path(__file__).with_name("scripted_api.py"), self.requests]
        self.api = subprocess.Popen([*ISOLATED, *server], stdout=subprocess.PIPE, env={"PATH": path})
        url = f"http://127.0.0.1:{int(self.api.stdout.readline())}"
        (self.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=url, project=self.project))
        self.environment = {
            "PATH": path,
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "1",
        }

    @staticmethod
    def keys(script):
        return {"ANTHROPIC_API_KEY": f"dummy-{script}", "OPENAI_API_KEY": f"dummy-{script}"}

    def run(self, command, script="normal", stdin="", **environment):
        enter = [
            "nsenter",
            f"--target={self.api.pid}",
            "--user",
            "--net",
            "--mount",
            "--preserve-credentials",
        ]
        enter += [f"--pid=/proc/{self.api.pid}/ns/pid_for_children", f"--wdns={self.project}"]
        return subprocess.run(
            [*enter, *command],
            env={**self.environment, **self.keys(script), **environment},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=100,
        )

    def console(self, *arguments, script="normal"):
        return self.run([sys.executable, "-I", "-m", "console", *arguments], script)

    def close(self):
        self.api.kill()
        self.api.communicate()
