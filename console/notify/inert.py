"""Keep text from agents and logs from mentioning anyone in a chat."""

import re

_LOOK_ALIKES = str.maketrans("<>@", "＜＞＠")


def inert_in_feishu(text: str) -> str:
    """Defuses tags, which every Feishu mention is. Feishu documents no escape for them."""
    return text.replace("<", "＜")


def inert_anywhere(text: str) -> str:
    """Defuses `<!channel>`, `<@U1>`, `@everyone`, their entity forms and Markdown links.

    `>` goes too: Apprise completes `!channel>` to a Slack mention.
    """
    return re.sub(r"&(?=#?\w{1,8};)", "＆", text.translate(_LOOK_ALIKES)).replace("](", "] (")
