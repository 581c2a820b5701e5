"""Containers' CPU and memory, from the engine's statistics."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from console.runners.docker.engine import Engine
from console.runners.measuring import Measurement
from store.errors import UserError
from store.records.agents import Run

_AT_ONCE = 64
"""Docker 20 answers all who wait at its next collection, once a second."""


class ContainerMeter:
    def __init__(self, docker_host: str | None) -> None:
        self._engine: Engine | None = None
        with suppress(UserError):  # a start says what is wrong with DOCKER_HOST
            self._engine = Engine(docker_host, timeout=3.0)

    def read(self, runs: Collection[Run]) -> dict[str, Measurement]:
        readings = {}
        # A silent engine is not asked for the rest.
        with ThreadPoolExecutor(_AT_ONCE) as pool, suppress(UserError):
            for run, reading in zip(runs, pool.map(self._read_one, runs), strict=True):
                if reading:
                    readings[run.id] = reading
        return readings

    def _read_one(self, run: Run) -> Measurement | None:
        return self._engine.usage(dict(run.runner.settings)["container"]) if self._engine else None
