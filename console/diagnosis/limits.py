"""Tells a model provider's passing limit, which is waited out, from failures that only sound like one."""

import re

from console.diagnosis.rules import Rule
from store.records.vocabulary import Category

_SIZES = re.compile(r"\bLimit:? (\d{1,12}),(?: Used:? \d{1,12},)? Requested:? ~?(\d{1,12})")
_NO_ALLOWANCE = re.compile(r"\blimit: 0\b|\bquota_limit_value\W{1,6}0\b")
_NO_MONEY = re.compile(
    r"(?i)\b(?:balance|credits?|recharge|arrears|suspended|monthly quota)\b|充值|余额|欠费"
)
_RESET = re.compile(r"(?i)again (?:in|at|later|shortly)|retry|resets?\b|per.(?:min|hour|day)|usage limit")
_NO_CONNECTION = re.compile(r"(?i)connection (?:error|refused)|ECONNREFUSED|cannot connect to host")
_OWN_MACHINE = re.compile(r"(?i)//(?:localhost|127\.0\.0\.1|host\.docker\.internal)\b")
_MODEL_SERVER = re.compile(r"(?i)ollama|llama.runner|lm.?studio|vllm")
_OTHER_SERVICE = re.compile(
    r"(?i)api\.github\.com|API rate limit exceeded for|secondary rate limit|docs\.github\.com/(?:\w\w/)?rest"
    r"|pull rate limit|discord|telegram|slack|tweepy|twitter|duckduckgo|yfinance|reddit|npm (?:ERR|error)"
)
_PROVIDER = re.compile(
    r"(?i)anthropic|openai|claude|gemini|generativelanguage|litellm|bedrock|vertex|groq|mistral|openrouter"
    r"|\bAI\b|google\.|上游|模型|deepseek|\bllm|\bmodel\b|\bprovider"
    r"|/chat/completions|/v1/(?:messages|responses)|\bAPI ?(?:Call)?Error|rate_limit_error|overloaded_error"
)
_RATE = re.compile(r"(?i)\b429\b|rate.?limit|usage.limit|overloaded")

_PROVIDER_DOWN = Rule(
    "",
    Category.ENVIRONMENT,
    "the provider is overloaded or down",
    ("wait, and check the provider's status page", "or switch the agent to another model"),
    provider_limit=True,
)
_TOO_LARGE = Rule(
    "",
    Category.TASK,
    "one request is larger than the limit for a whole minute",
    ("send less at once, or raise the plan's limit for {a_model}",),
)
_NOT_IN_PLAN = Rule(
    "",
    Category.ENVIRONMENT,
    "the account has no quota or credit for {a_model}",
    ("add credit or turn on billing at the provider, or choose another model",),
)
_UNREACHED = Rule(
    "",
    Category.ENVIRONMENT,
    "the model's server could not be reached",
    ("check that {a_service} is up, and can be reached from here",),
)
_OWN_SERVER = Rule(
    "", Category.ENVIRONMENT, "a model server on this machine failed", ("read the log of {a_service}",)
)
_ELSEWHERE = Rule(
    "",
    Category.ENVIRONMENT,
    "a service other than the model's provider turned it away",
    ("call {a_service} less often, or log in to it for a higher limit",),
)


def weigh_limit(rule: Rule, line: str, surroundings: str) -> Rule:
    """The rule that really applies, given the line that it matched, alone and with the lines around it."""
    if rule.waits_at_a_provider:
        is_elsewhere = _OWN_MACHINE.search(surroundings) or _OTHER_SERVICE.search(surroundings)
        if is_elsewhere or not _PROVIDER.search(surroundings):
            return rule
        rule = _PROVIDER_DOWN
    if not rule.provider_limit:
        return rule
    if (sizes := _SIZES.search(line)) and int(sizes[2]) > int(sizes[1]):
        return _TOO_LARGE
    if _NO_ALLOWANCE.search(surroundings) or (_NO_MONEY.search(line) and not _RESET.search(line)):
        return _NOT_IN_PLAN
    if _OTHER_SERVICE.search(surroundings) and not _PROVIDER.search(surroundings):
        return _ELSEWHERE
    if _RATE.search(line):
        return rule
    if _NO_CONNECTION.search(line):
        return _UNREACHED
    return _OWN_SERVER if _MODEL_SERVER.search(line) else rule
