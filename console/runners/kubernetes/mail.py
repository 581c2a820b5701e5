"""A mailbox for pods that share no disk with the monitor: reports come out, and directives go in."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from console.runners.kubernetes.directives import DirectiveCourier, DirectiveRounds
from console.runners.kubernetes.objects import MAILBOX, Pod
from console.runners.kubernetes.reports import PodReports, Stamped
from console.runners.protocol import Launch

if TYPE_CHECKING:
    from console.runners.kubernetes.namespace import NamespaceView


class PodMail:
    def __init__(
        self, view: NamespaceView, launch: Launch, rounds: DirectiveRounds, on_change: Callable[[], None]
    ) -> None:
        """After `on_change`, call `follow` again and look at `problem`."""
        self._reports: PodReports | None = None
        self._courier: DirectiveCourier | None = None
        if folder := (launch.env or {}).get(MAILBOX):  # a run that has left the config has none
            self._reports = PodReports(Path(folder), launch.heard_at, on_change)
            self._courier = DirectiveCourier(view.api, view.name, Path(folder), rounds, on_change)

    @property
    def problem(self) -> str | None:
        return next((part.problem for part in (self._courier, self._reports) if part and part.problem), None)

    def take(self, container: str, lines: list[Stamped]) -> list[Stamped]:
        """Gives the lines that belong in the log."""
        return self._reports.take(container, lines) if self._reports else lines

    def follow(self, pods: Collection[Pod]) -> None:
        if self._courier and self._reports:
            self._courier.follow(pods, self._reports.has_any)

    def pause(self) -> None:
        """Until the next `follow`."""
        self.follow(())
