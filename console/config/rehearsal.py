"""Where `--now` may write."""

from typing import TYPE_CHECKING

from store.errors import UserError

if TYPE_CHECKING:
    from console.config.model import Config


def refuse_rehearsal(config: "Config", has_supervised: bool = False) -> None:
    if (
        has_supervised
        or config.channels
        or config.selections
        or any(agent.runner for agent in config.agents.values())
    ):
        raise UserError(
            "--now cannot write where supervised agents or notices are configured, as real processes and "
            "people would act on a false time. Rehearse in a copy without them."
        )
