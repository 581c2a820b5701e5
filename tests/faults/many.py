"""Many short storms side by side, each in a process of its own, which has its own mounts."""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed

_NAMES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
_ROWS = {
    "Storms": "storms",
    "Kills": "kills",
    "… of a running monitor": "kills of a monitor, running",
    "… of a monitor that was opening the database or adopting agents": "kills of a monitor, adopting",
    "… of a console": "kills of a console",
    "… of a command": "kills of a command",
    "Of all kills, by a tripwire": "of the kills, tripped",
    "Full disks": "full disks",
    "PostgreSQL restarts": "PostgreSQL restarts",
    "Frozen databases": "frozen databases",
    "Replaced folders": "replaced folders",
    "Restores": "restores",
    "Deletions of state": "deleted state",
    "Copies and second workspaces, refused": "refused ",
    "Crashes": "crashes",
    "Suspensions": "suspensions",
    "Accepted check-ins": "accepted check-ins",
    "Accepted actions": "accepted actions",
    "Notices that repeated": "repeated notices",
    "Failed checks": "failed checks",
}
"""Each row sums the figures whose names begin so."""


def run_many(args, databases):
    """Prints progress and failures to standard error, then the sums. Returns whether any check failed."""
    count = max(len(databases), -(-args.kills // args.each))
    kills, began = -(-args.kills // count), time.monotonic()
    sums, problems = {database: Counter() for database in databases}, []
    pool = ThreadPoolExecutor(args.jobs or 1)
    storms = [
        pool.submit(_storm, args, databases[index % len(databases)], args.seed + index, kills)
        for index in range(count)
    ]
    try:
        for done, storm in enumerate(as_completed(storms), 1):
            found = storm.result()
            name = f"--database {found['database']} --seed {found.pop('seed')} --kills {kills}"
            figures = {key: value for key, value in found.items() if isinstance(value, int)}
            sums[found["database"]].update(figures | {"storms": 1, "failed checks": len(found["problems"])})
            problems += [f"{name}: {problem}" for problem in found["problems"]]
            so_far = (
                f"{sum(each['kills'] for each in sums.values()):,} kills in {time.monotonic() - began:.0f} s"
            )
            verdict = "; ".join(f"FAILED: {problem}" for problem in found["problems"]) or "every check held"
            print(f"{done}/{count}, {so_far}. {name}: {verdict}", file=sys.stderr, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)  # a Ctrl-C reaches the running storms too
    print(json.dumps({**sums, "problems": problems}) if args.json else table(sums))
    return bool(problems)


def _storm(args, database, seed, kills):
    command = [sys.executable, "-m", "tests.faults.soak", "--json", "--database", database]
    command += ["--seed", str(seed), "--kills", str(kills), "--seconds", str(args.seconds)]
    command += ["--no-mount"] if args.no_mount else []
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    try:
        return json.loads(ran.stdout)
    except ValueError:
        return {"database": database, "seed": seed, "problems": [f"it broke off with exit {ran.returncode}"]}


def table(sums):
    lines = [
        f"| | {' | '.join(_NAMES[name] for name in sums)} | In all |",
        "|---|" + "--:|" * (len(sums) + 1),
    ]
    for title, start in _ROWS.items():
        cells = [sum(value for key, value in each.items() if key.startswith(start)) for each in sums.values()]
        if start == "kills":
            cells = [each["kills"] for each in sums.values()]
        lines.append(f"| {title} | {' | '.join(f'{cell:,}' for cell in (*cells, sum(cells)))} |")
    return "\n".join(lines)
