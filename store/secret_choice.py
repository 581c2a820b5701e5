"""Which values of variables are secrets. Light to import: a hook asks this of its agent's environment."""

import os
import re
from collections.abc import Mapping

_ENDINGS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS")
_WORDS = frozenset({"PASS", "PAT", "PW", "PWD", "PSK", "AUTH", "COOKIE", "CREDS", "JWT", "KEYS", "SSHPASS"})
_NOT_SECRET_AFTER = frozenset({"PUBLIC", "SORT", "PRIMARY", "PARTITION", "CACHE", "CONFIG", "MAX", "NO"})
_DESCRIBING = frozenset(
    {"FILE", "PATH", "DIR", "SOCK", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "ID", "NAME", "USER"}
    | {"USERNAME", "EMAIL", "TYPE", "MODE", "METHOD", "PREFIX", "HELPER", "COMMAND", "ENCODING", "LIMIT"}
    | {"BUDGET", "TTL", "TIMEOUT", "EXPIRY", "MS"}
)
_PLACEHOLDERS = frozenset(
    {"postgres", "password", "secret", "changeme", "example", "default", "123456", "ollama", "unused"}
    | {"enabled", "disabled", "required", "optional", "undefined"}
)
"""Everybody knows these, and masking them would garble `password authentication failed`."""
_FILE_ENDINGS = (".pem", ".key", ".json", ".txt", ".p12")
_SHORTEST_URL_TOKEN = 16


def secrets_among(variables: Mapping[str, str]) -> set[str]:
    """The values whose names say that they are secret, and the passwords in any value that is a URL."""
    found = set()
    for name, value in variables.items():
        if "://" in value:
            found.update(url_passwords(value))
            if "WEBHOOK" in name.upper():
                found.update(url_tokens(value))
        if _is_secret(name, value.strip()):
            found.add(value.strip())
            found.update(_parts_of(value))
    users = [value for name, value in variables.items() if name.endswith(("USER", "USERNAME"))]
    return {value for value in found if value.lower() not in _PLACEHOLDERS and value not in users}


def is_ordinary(value: str) -> bool:
    """Whether it is a placeholder, a small number, a path, or an address that holds no credential."""
    if "://" in value:
        return not url_passwords(value) and not url_tokens(value) and "?" not in value
    return value.lower() in _PLACEHOLDERS or (value.isdecimal() and len(value) < 10) or _is_path(value)


def url_passwords(url: str) -> list[str]:
    """A URL's password, or a token in its user's place, both as written and decoded."""
    rest = url.partition("://")[2]
    if "@" not in rest and "password=" not in rest:
        return []
    user, colon, password = rest.rpartition("@")[0].partition(":")
    found = re.findall(r"[?&]password=([^&]*)", url)
    is_port = re.match(r"[0-9]+/", password)
    if colon and "/" not in user and not is_port:
        found.append(password)
    elif "/" not in user and _is_opaque(user):
        found.append(user)
    if "%" not in url:
        return found
    from urllib.parse import unquote  # slow to import

    return found + [unquote(each) for each in found]


def url_tokens(url: str) -> list[str]:
    """The long parts of a URL's path and query."""
    after_host = url.partition("://")[2].partition("/")[2]
    return [part for part in re.split(r"[/?&=#]", after_host) if len(part) >= _SHORTEST_URL_TOKEN]


def _is_secret(name: str, value: str) -> bool:
    words = name.upper().replace("-", "_").rstrip("0123456789_").split("_")
    places = [
        index
        for index, word in enumerate(words)
        if (word in _WORDS or word.endswith(_ENDINGS))
        and (index == 0 or words[index - 1] not in _NOT_SECRET_AFTER)
    ]
    if not places or name == "PWD" or _is_path(value):
        return False
    if places[-1] == len(words) - 1:
        return True
    return words[-1] not in _DESCRIBING and not value.isalpha() and not value.isdecimal()  # API_KEY_PROD


def _is_path(value: str) -> bool:
    """A key in Base64 may begin with a slash too, but not with the name of one of the root's folders."""
    if not value.startswith("/"):
        return value.startswith(("~/", "./", "../"))
    top = value.split("/")[1]
    return value.endswith(_FILE_ENDINGS) or (top != "" and os.path.isdir(f"/{top}"))


def _is_opaque(value: str) -> bool:
    runs = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(re.search(r"[A-Za-z][0-9]+[A-Za-z]|(?:[a-z][A-Z]+[a-z]?){4}", run) for run in runs)


def _parts_of(value: str) -> list[str]:
    """What may be printed alone: a line of a key, one of a list of keys, the token after `Bearer`."""
    parts = value.replace(",", " ").replace(";", " ").replace('"', " ").split()
    return [part for part in parts if _is_opaque(part)] if len(parts) > 1 else []
