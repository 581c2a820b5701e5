from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from console.runners.inventory import Inventory
from console.runners.runner_type import RunnerType
from store.errors import NotFoundError

if TYPE_CHECKING:
    from console.runners.kubernetes.runner import KubernetesRunner
    from console.runners.protocol import Runner, Sink
    from store.records.agents import RunnerSpec

_WORKLOAD = re.compile(r"(deploy|deployment|sts|statefulset|job)s?(?:\.apps|\.batch)?/([a-z0-9][a-z0-9.-]*)")
_SHORT_NAMES = {"deploy": "deployment", "sts": "statefulset"}
_NAMESPACE = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?")


class KubernetesType(RunnerType):
    key = "kubernetes"
    example = """
# A Deployment, StatefulSet or Job. Kubernetes restarts it, and the monitor judges it.
# [agents.planner]
# kubernetes = "deployment/planner"
# namespace = "agents"
"""
    lost_advice = "Run `agent-console doctor` where the monitor runs; the monitor keeps trying"
    runs_command = False
    can_begin_outside = True
    restarts_itself = True
    stop_effect = "Saves its log, then scales it to 0, or suspends it if it is a Job."
    _runner: KubernetesRunner | None = None

    def make(self, runs: Path, sink: Sink) -> Runner:
        from console.runners.kubernetes.runner import KubernetesRunner

        self._runner = KubernetesRunner(runs, sink)
        return self._runner

    def table(self) -> Any:
        from pydantic import AfterValidator, create_model

        from console.config.values import Name

        workload = Annotated[Name, AfterValidator(_workload)]
        return create_model("WorkloadTable", __base__=_place_table(), kubernetes=(workload, ...))

    def selection_table(self) -> Any:
        from pydantic import AfterValidator, Field, create_model

        from console.config.values import Text

        selector = Annotated[Text, AfterValidator(_selector)]
        missing = Field(description='add a line like selector = "app.kubernetes.io/component=agent"')
        return create_model("SelectorTable", __base__=_place_table(), selector=(selector, missing))

    def describe(self, spec: RunnerSpec) -> str:
        settings = dict(spec.settings)
        what = settings.get("kubernetes") or f"selector {settings['selector']}"
        namespace = f" in {settings['namespace']}" if "namespace" in settings else ""
        return what + namespace + (f" of context {settings['context']}" if "context" in settings else "")

    def describe_stopped(self, spec: RunnerSpec, memo: str | None) -> str | None:
        from console.runners.kubernetes.wording import spell_stopped

        return spell_stopped(dict(spec.settings), memo)

    def restart_effect(self, spec: RunnerSpec, memo: str | None) -> str:
        from console.runners.kubernetes.wording import spell_restart

        return spell_restart(dict(spec.settings), memo)

    def why_not_frozen(self, memo: str | None) -> str:
        from console.runners.kubernetes.wording import spell_hold

        return spell_hold(memo)

    def memory_advice(self, spec: RunnerSpec, size: str) -> str:
        return "set resources.limits.memory on its container"

    def inventory(
        self, spec: RunnerSpec, command: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> Inventory:
        workload = self._runner.last_seen(dict(spec.settings)) if self._runner else None
        if workload is None:
            raise NotFoundError("its workload is gone")
        gaps = ("what its Secrets and ConfigMaps hold",) if workload.uses_secrets else ()
        return Inventory(workload.versions, variables=workload.variables, gaps=gaps)

    def attach_command(self, spec: RunnerSpec, memo: str | None) -> list[str]:
        from console.runners.kubernetes.attach import attach_command

        return attach_command(dict(spec.settings), memo)

    def examiner(self, governing: Mapping[str, Path]) -> Callable[[RunnerSpec], Iterable[str]]:
        from console.runners.kubernetes.checks import ClusterExaminer

        examiner = ClusterExaminer()
        return lambda spec: examiner.problems(dict(spec.settings))


def _place_table() -> Any:
    from pydantic import StrictBool, create_model

    from console.config.values import Name, Table, must

    problem = "must be a namespace's name, in lower-case letters, digits and '-'"
    return create_model(
        "PlaceTable",
        __base__=Table,
        namespace=(Annotated[Name, must(_NAMESPACE.fullmatch, problem)] | None, None),
        context=(Name | None, None),
        follow_log=(StrictBool, True),
    )


def _workload(text: str) -> str:
    """Also in the spellings that kubectl takes and prints."""
    kind, slash, name = text.partition("/")
    if not (found := _WORKLOAD.fullmatch(f"{kind.lower()}{slash}{name}")):
        raise ValueError(
            'must be "deployment/NAME", "statefulset/NAME" or "job/NAME", with a lower-case name'
        )
    return f"{_SHORT_NAMES.get(found[1], found[1])}/{found[2]}"


def _selector(text: str) -> str:
    from console.runners.kubernetes.selectors import parse_selector

    if len(text) > 2000:
        raise ValueError("is longer than 2,000 characters; give the workloads one label that they share")
    parse_selector(text)
    return text.strip()
