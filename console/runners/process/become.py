"""Becomes the agent where a shell cannot: as another user, or with variable names that shells drop.

Run as a script by the wrapper: `become.py IDS CWD COMMAND...`, with the journal on descriptor 3.
Each of the agent's variables arrives inside one of ours, so that none acts on a privileged process.
"""

import errno
import os
import signal
import sys

_JOURNAL = 3


def become(ids: str, cwd: str, command: list[str]) -> None:
    pairs = (value.partition("=") for name, value in os.environ.items() if name.startswith("AGENT_"))
    env = {name: value for name, _, value in pairs}
    os.set_inheritable(_JOURNAL, False)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    step = "user"
    try:
        if ids:
            uid, gid, *groups = map(int, ids.split(","))
            os.setgroups(groups)
            os.setgid(gid)
            os.setuid(uid)
        step = "cwd"
        os.chdir(cwd)
        step = "program"
        folders = [""] if "/" in command[0] else env.get("PATH", os.defpath).split(":")
        paths = (os.path.join(folder, command[0]) for folder in folders)
        program = next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
        if program is None:
            raise OSError(errno.EACCES, "")
        step = "journal"
        os.write(_JOURNAL, f"claimed {os.getsid(0)} {os.getpid()}\n".encode())
        step = "program"
        try:
            os.execve(program, command, env)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", ["sh", program, *command[1:]], env)  # no #! line: do as execvp does
    except OSError as error:
        os.write(_JOURNAL, f"failed {step} {error.errno}\n".encode())
        sys.exit(126)


if __name__ == "__main__":
    become(sys.argv[1], sys.argv[2], sys.argv[3:])
