"""The proxy that the environment names for a host. httpx's own reading fails on `no_proxy=fd00::/8`."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def proxy_for(scheme: str, host: str, port: int | None) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or host in _THIS_MACHINE or proxy_bypass(f"{host}:{port}" if port else host):
        return None
    if any(_covers(entry.strip(), host) for entry in proxies.get("no", "").split(",")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy.replace("socks://", "socks5://", 1)  # as GNOME spells it


def _covers(entry: str, host: str) -> bool:
    """Whether an entry that urllib does not understand, a range or a wildcard, stands for the host."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    return entry.startswith("*") and host.endswith(entry[1:].lower())
