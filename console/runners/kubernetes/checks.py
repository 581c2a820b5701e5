"""The `doctor` checks: the login, each permission that the runner needs, and the workloads."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from console.runners.kubernetes import advice
from console.runners.kubernetes.clusters import Settings, log_in
from console.runners.kubernetes.errors import ClusterError
from console.runners.kubernetes.objects import (
    GROUPS,
    JOB,
    MAILBOX,
    Workload,
    WorkloadName,
    path_of,
    workload_from,
)
from console.runners.kubernetes.selectors import matches, parse_selector
from store.spelling import likely_meant

if TYPE_CHECKING:
    from console.runners.kubernetes.api import ClusterApi

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_FORBIDDEN = 403


@dataclass(frozen=True, slots=True)
class Permission:
    verb: str
    resource: str
    needed_to: str
    kind: str | None = None
    """The kind of workload that needs it, if not all do."""

    @property
    def group(self) -> str:
        return GROUPS.get(self.kind or "", "")


PERMISSIONS = (
    *(Permission(verb, "pods", "see its state") for verb in ("list", "watch")),
    Permission("get", "pods/log", "read its log"),
    *(Permission(verb, "events", "name a failed probe or volume") for verb in ("list", "watch")),
    *(Permission(verb, f"{kind}s", "see its state", kind) for kind in GROUPS for verb in ("list", "watch")),
    *(
        Permission("patch", "jobs" if kind == JOB else f"{kind}s/scale", "suspend and resume it", kind)
        for kind in GROUPS
    ),
)
DIRECTIVE_PERMISSIONS = tuple(
    Permission(verb, "pods/exec", "hand it its directive") for verb in ("get", "create")
)
"""Only for a workload that has a mailbox. Which verb a WebSocket needs depends on the server's version."""


@dataclass
class _NamespaceSurvey:
    api: "ClusterApi"
    name: str
    denied: list[Permission]
    denied_for_mail: list[Permission] = field(default_factory=list)
    workloads: dict[str, list[Workload]] = field(default_factory=dict)
    """Of the kinds that may be listed."""


class ClusterExaminer:
    """It asks once for each namespace, however many agents are in it."""

    def __init__(self) -> None:
        self._surveys: dict[tuple[str | None, str | None], _NamespaceSurvey | str] = {}

    def problems(self, settings: Settings) -> Iterator[str]:
        place = settings.get("context"), settings.get("namespace")
        if place not in self._surveys:
            try:
                self._surveys[place] = asyncio.run(_survey(*place))
            except ClusterError as error:
                self._surveys[place] = str(error)
        if isinstance(survey := self._surveys[place], str):
            yield survey
        elif "selector" in settings:
            yield from _denials(survey, survey.denied)
            yield from _of_selector(survey, settings["selector"])
        else:
            name = WorkloadName.parse(settings["kubernetes"])
            denied = [each for each in survey.denied if each.kind in (None, name.kind)]
            # A Role may allow changes to the listed workloads alone.
            yield from _denials(survey, [p for p in denied if p.verb != "patch" or not _may(survey, p, name)])
            yield from _of_workload(survey, name)


def _may(survey: _NamespaceSurvey, permission: Permission, name: WorkloadName) -> bool:
    return asyncio.run(_is_allowed(survey.api, survey.name, permission, name.name))


async def _survey(context: str | None, namespace: str | None) -> _NamespaceSurvey:
    api = log_in(context)
    name = namespace or api.namespace
    denied = [each for each in PERMISSIONS if not await _is_allowed(api, name, each)]
    survey = _NamespaceSurvey(api, name, denied)
    survey.denied_for_mail = [
        each for each in DIRECTIVE_PERMISSIONS if not await _is_allowed(api, name, each)
    ]
    for kind in GROUPS:
        try:
            listed = await api.get(path_of(name, f"{kind}s"))
        except ClusterError as error:
            if error.status != _FORBIDDEN:
                raise
        else:
            survey.workloads[kind] = [workload_from(kind, raw) for raw in listed["items"]]
    return survey


async def _is_allowed(api: "ClusterApi", namespace: str, permission: Permission, name: str = "") -> bool:
    resource, _, subresource = permission.resource.partition("/")
    asked = {"namespace": namespace, "verb": permission.verb, "group": permission.group, "name": name}
    asked |= {"resource": resource, "subresource": subresource}
    answer = await api.post(_REVIEWS, {"spec": {"resourceAttributes": asked}})
    return bool(answer.get("status", {}).get("allowed"))


def _denials(survey: _NamespaceSurvey, denied: list[Permission]) -> Iterator[str]:
    for purpose in dict.fromkeys(each.needed_to for each in denied):
        lacking = ", ".join(f"{each.verb} {each.resource}" for each in denied if each.needed_to == purpose)
        yield (
            f"context {survey.api.context} may not {lacking} in namespace {survey.name}, "
            f"so the monitor cannot {purpose}; add that to its Role"
        )


def _of_workload(survey: _NamespaceSurvey, name: WorkloadName) -> Iterator[str]:
    if name.kind not in survey.workloads:
        return
    known = {str(each.name): each for listed in survey.workloads.values() for each in listed}
    if (workload := known.get(str(name))) is None:
        namesakes = (text for text, each in known.items() if each.name.name == name.name)
        nearest = next(namesakes, None) or likely_meant(str(name), sorted(known))
        step = (
            f"the nearest is {nearest}" if nearest else "create it, or correct `kubernetes` and `namespace`"
        )
        yield f"{name} is not in namespace {survey.name} of context {survey.api.context}; {step}"
    elif workload.failure:
        diagnosis = advice.job_failed(workload)
        yield f"{diagnosis.cause}; {diagnosis.fixes[0]}"
    elif MAILBOX in workload.variables:
        yield from _denials(survey, survey.denied_for_mail)


def _of_selector(survey: _NamespaceSurvey, text: str) -> Iterator[str]:
    selector = parse_selector(text)
    found = (each for listed in survey.workloads.values() for each in listed)
    members = [each for each in found if matches(selector, each.labels)]
    if any(MAILBOX in each.variables for each in members):
        yield from _denials(survey, survey.denied_for_mail)
    if survey.workloads and not members:
        yield (
            f"no Deployment, StatefulSet or Job in namespace {survey.name} has these labels; "
            "put them on the workload itself, not only on its pods"
        )
