"""Ten workspaces must be nearly as quick to look at as one."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, interleave
from benchmarks.fleets import agent_name
from benchmarks.processes import ENVIRONMENT, Failed, run, running, settle, since, wait_until
from benchmarks.results import Figure

_WORKSPACES, _AGENTS = 10, 10


def status_of_all(bench: Bench) -> Iterator[Figure]:
    env = ENVIRONMENT | {"XDG_STATE_HOME": str(bench.scratch / "own-list")}
    roots = [bench.scratch / f"project-{number}" for number in range(_WORKSPACES)]
    config = '[policy]\nstable_after = "1s"\n'
    config += "".join(f'[agents.{agent_name(n)}]\ncommand = ["sleep", "86400"]\n' for n in range(_AGENTS))

    def working(root: Path, *flags: str) -> int:
        return run(bench.tools.ours(root, "status", *flags), env, codes=(0, 3)).split().count("working")

    def timed(agents: int, *flags: str) -> float:
        start = time.perf_counter()
        if (found := working(roots[0], *flags)) != agents:
            raise Failed(f"`status` listed {found} working agents, not {agents}")
        return since(start)

    with ExitStack() as stack:
        pids = []
        for root in roots:
            root.mkdir()
            (root / "agent-console.toml").write_text(config)
            pids.append(
                stack.enter_context(running(bench.tools.ours(root, "monitor"), Path(f"{root}.out"), env))
            )
            stack.callback(
                run, bench.tools.ours(root, "stop", *map(agent_name, range(_AGENTS))), env, codes=(0, 1, 4, 5)
            )
        for root in roots:
            wait_until(partial(lambda at: working(at) == _AGENTS, root), f"the agents of {root.name}")
        settle(pids)
        every, one = interleave(
            bench.repeats(31), partial(timed, _WORKSPACES * _AGENTS, "--all"), partial(timed, _AGENTS)
        )
    work = f"`status --all`, {_WORKSPACES} workspaces with monitors and {_AGENTS} agents each"
    yield Figure(work, "ms", every, "`status` in one", one, 2)
