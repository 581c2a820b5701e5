"""The monitor's figures, served for Prometheus."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from console.config.model import MetricsConfig
from store.errors import UserError, how_to_add_extra
from store.records.vocabulary import State

if TYPE_CHECKING:
    from prometheus_client import Metric


@dataclass(frozen=True, slots=True)
class Figures:
    last_pass_at: datetime | None
    agents_by_state: Mapping[str, int]
    needing_attention: int
    open_incidents: int
    open_reviews: int
    undelivered_notices: int
    crashes: int
    """Since this monitor started."""
    leader: bool


def serve_metrics(config: MetricsConfig, read: Callable[[], Figures]) -> Callable[[], None]:
    """Serve until the returned function is called. `read` runs on the server's threads, once a scrape."""
    try:
        from prometheus_client import CollectorRegistry, start_http_server
    except ImportError:
        raise UserError(f"[metrics] needs prometheus-client; {how_to_add_extra('metrics')}") from None

    class Collector:
        def collect(self) -> Iterator[Metric]:
            return _metrics(read())

    registry = CollectorRegistry()
    registry.register(Collector())
    try:
        server, thread = start_http_server(config.port, config.address, registry)
    except (OSError, UnicodeError) as error:
        why = getattr(error, "strerror", None) or error
        raise UserError(
            f"cannot serve metrics on {config.address}:{config.port} ({why}); "
            "free that port, or change port or address under [metrics]"
        ) from None

    def stop() -> None:
        server.shutdown()
        server.server_close()
        thread.join()

    return stop


def _metrics(figures: Figures) -> Iterator[Metric]:
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    last_pass = figures.last_pass_at.timestamp() if figures.last_pass_at else 0
    for name, meaning, value in (
        (
            "last_pass_timestamp_seconds",
            "When the monitor last finished a pass; 0 before the first.",
            last_pass,
        ),
        ("agents_needing_attention", "Agents that need attention.", figures.needing_attention),
        ("open_incidents", "Incidents that are not closed.", figures.open_incidents),
        ("open_reviews", "Reviews that are open.", figures.open_reviews),
        ("undelivered_notices", "Notices that have not been delivered.", figures.undelivered_notices),
        ("leader", "1 if this monitor makes the fleet-wide decisions.", int(figures.leader)),
    ):
        yield GaugeMetricFamily(f"agent_console_{name}", meaning, value)
    yield CounterMetricFamily("agent_console_crashes", "Crashes since this monitor started.", figures.crashes)
    agents = GaugeMetricFamily("agent_console_agents", "Agents in each state.", labels=["state"])
    # An empty state reads 0: a series that vanishes breaks graphs and alerts.
    for state, count in {**{state.value: 0 for state in State}, **figures.agents_by_state}.items():
        agents.add_metric([str(state)], count)
    yield agents
