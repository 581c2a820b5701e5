"""Declares the runner of a Docker container."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from console.runners.inventory import Inventory
from console.runners.measuring import Meter
from console.runners.protocol import Runner, Sink
from console.runners.runner_type import RunnerType
from store.errors import NotFoundError
from store.records.agents import RunnerSpec


class DockerType(RunnerType):
    key = noun = "container"
    example = """
# An agent in a container that nothing else restarts.
# [agents.quality-1]
# container = "quality-1"
"""
    lost_advice = "Check the container engine; the monitor keeps trying"
    runs_command = False
    can_freeze = True
    can_begin_outside = True

    def make(self, runs: Path, sink: Sink) -> Runner:
        from console.runners.docker.runner import DockerRunner

        return DockerRunner(runs, sink, os.environ.get("DOCKER_HOST") or None)

    def meter(self, runs: Path) -> Meter:
        from console.runners.docker.meter import ContainerMeter

        return ContainerMeter(os.environ.get("DOCKER_HOST") or None)

    def table(self) -> Any:
        from console.config.values import Name, Table, must

        is_name = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9_.-]*").fullmatch
        problem = "must be a container's name or id as `docker ps -a` shows it"

        class DockerTable(Table):
            container: Annotated[Name, must(is_name, problem)]

        return DockerTable

    def describe(self, spec: RunnerSpec) -> str:
        return f"container {dict(spec.settings)['container']}"

    def memory_advice(self, spec: RunnerSpec, size: str) -> str:
        container = dict(spec.settings)["container"]
        return f"run `docker update --memory {size} --memory-swap {size} {container}`"

    def inventory(
        self, spec: RunnerSpec, command: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> Inventory:
        from console.runners.docker.engine import Engine

        with closing(Engine(os.environ.get("DOCKER_HOST") or None, timeout=3.0)) as engine:
            found = engine.inspect(dict(spec.settings)["container"])
        if found is None:
            raise NotFoundError("its container is gone")
        return Inventory({"image": found.image}, variables=found.variables)

    def identity(self, spec: RunnerSpec) -> object:
        return spec.settings[0][1] if len(spec.settings) == 1 else super().identity(spec)  # as released

    def problems(self, spec: RunnerSpec, governing: Mapping[str, Path]) -> Iterator[str]:
        from console.runners.docker.advice import PODMAN
        from console.runners.docker.runner import inspect_for_doctor

        container = dict(spec.settings)["container"]
        facts = inspect_for_doctor(os.environ.get("DOCKER_HOST") or None, container)
        if facts.is_podman:
            yield PODMAN
        if facts.restart_policy not in ("", "no", None):
            step = f"run `docker update --restart=no {container}`"
            yield f"its restart policy {facts.restart_policy} would fight ours; {step}"
        if facts.auto_remove:
            yield "its container is removed on exit; create it without --rm"
        for mount in (Path(source).resolve() for source in facts.writable_mounts):
            reached = ", ".join(what for what, path in governing.items() if path.is_relative_to(mount))
            if mount.name == "docker.sock":
                reached = "anything on this host"
            if reached:
                yield f"its container can write {mount}, and so change {reached}; mount only its mailbox"
