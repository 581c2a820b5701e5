"""The docs are held to the code."""

import re
from pathlib import Path

import pytest

from console.config.agents import AGENT_KEYS
from console.config.model import BudgetConfig, Channel, Config, MetricsConfig, PriceConfig
from console.config.policy import POLICY_KEYS
from console.config.selections import SHARED_KEYS
from console.runners.registry import runner_type
from store.records.policy import Policy

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = (DOCS / "config.md").read_text()


def documented(heading):
    table = REFERENCE.split(f"\n## {heading}\n")[1].split("| Key |")[1].split("\n\n")[0]
    return dict(re.findall(r"(?m)^\| `(\w+)` \| (.+?) \|", table))


def defaults(heading):
    return "".join(
        f"{key} = {cell.strip('`')}\n" for key, cell in documented(heading).items() if cell != "none"
    )


@pytest.mark.parametrize(
    ("heading", "keys"),
    [
        (
            "Top level",
            Config.key_names()
            - {"policy", "agents", "notify", "diagnosis", "metrics", "keys", "prices", "budget"},
        ),
        ("`[policy]`", POLICY_KEYS),
        ("`[agents.ID]`", AGENT_KEYS),
        ("`[[kubernetes]]`", runner_type("kubernetes").selection_table().key_names() | SHARED_KEYS),
        ("`[[notify]]`", Channel.key_names()),
        ("`[prices.MODEL]`", PriceConfig.key_names()),
        ("`[budget]`", BudgetConfig.key_names()),
        ("`[metrics]`", MetricsConfig.key_names()),
    ],
)
def test_every_key_is_documented(heading, keys):
    assert set(documented(heading)) == keys


def test_the_documented_defaults_are_the_real_ones(load):
    assert load(defaults("Top level") + "[policy]\n" + defaults("`[policy]`")) == Config()
    without_default = {key for key, cell in documented("`[policy]`").items() if cell == "none"}
    assert without_default == {key for key in POLICY_KEYS if getattr(Policy(), key) is None}


@pytest.mark.parametrize("page", ["config.md", "notices.md"])
def test_the_examples_load(load, page):
    examples = re.findall(r"(?s)```toml\n(.*?)```", (DOCS / page).read_text())
    assert examples and all(load(example) != Config() for example in examples)
