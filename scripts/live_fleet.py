"""Real scripts, well and unwell, under a real monitor. Unlike the sample fleet, they can be measured."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.fleet import CommandLineFleet

_SCRIPTS = {
    "crawler": """
for page in range(203, 213):
    time.sleep(2)
    print(f"GET /catalogue?page={page}")
time.sleep(3600)
""",
    "embedder": """
kept = []
for batch in itertools.count(1):
    kept.append(b"x" * (2 << 20))
    print(f"embedded batch {batch}")
    time.sleep(1)
""",
    "mailer": """
for number in itertools.count(4100):
    sum(range(number % 7 * 400_000))
    print(f"sent invoice {number}")
    time.sleep(1)
""",
    "pool": """
model = b"x" * (80 << 20)
for _ in range(7):
    if not os.fork():
        time.sleep(3600)
while True:
    print("7 workers ready")
    time.sleep(3)
""",
    "solver": """
print("searching for a schedule")
while True:
    pass
""",
}


@contextmanager
def live_fleet(root: Path) -> Iterator[CommandLineFleet]:
    with closing(CommandLineFleet(root)) as fleet:
        config = '[policy]\nstable_after = "1s"\n'
        for name, source in _SCRIPTS.items():
            fleet.write(f"{name}.py", "import itertools, os, time\n" + source)
            config += f'\n[agents.{name}]\ncommand = "python3 {name}.py"\nmax_memory = "512M"\n'
        fleet.env["XDG_STATE_HOME"] = str(root / ".state")  # a monitor lists its workspace there
        fleet.configure(config)
        fleet.start_monitor()
        yield fleet
