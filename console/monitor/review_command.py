"""Finds a reviewer's answer in whatever a model's CLI printed."""

from console.effects.model_output import last_object_with
from console.rules.reviews import fault_in
from store.mailbox.lines import parse_argument
from store.records.policy import Policy
from store.records.reports import Argument
from store.records.vocabulary import Phase


def read_answer(output: str, policy: Policy) -> Argument:
    """The last JSON object with a verdict. Raises ValueError with what is wrong with it."""
    fields = last_object_with("verdict", output)
    if fields is None:
        raise ValueError("it printed no JSON object with a verdict")
    argument = parse_argument(fields)
    if argument.verdict is None:
        raise ValueError("its verdict is neither resume nor block")
    if fault := fault_in(Phase.SYNTHESIS, argument, policy):
        raise ValueError(fault)
    return argument
