"""The entry point."""


def main() -> int:
    raise SystemExit("agent-console has no commands yet")
