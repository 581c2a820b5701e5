"""When a provider says that its limit ends."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from console.diagnosis.lines import LineKind, read_lines, shows_progress

RECENT_LINES = 30
FURTHEST = timedelta(days=35)
JUST_PASSED = timedelta(minutes=5)
"""A clock time this little before now has passed; it does not mean tomorrow."""

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LEAD = r"(?:try again|retry|resets?|regain access|available again)"
_AMOUNT = (
    r"(\d{1,9}(?:\.\d{1,12})?) ?(milliseconds?|ms|sec(?:ond)?s?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?"
    r"|d)(?![a-z])"
)

_EPOCH = r"(?i)(?:limit reached\||reset(?:s?_?at)?\\?[\"']?[:=] ?\\?[\"']?)(\d{10})(?:\d{3})?(?!\d)"
_SPAN = (
    rf"(?i)(?:{_LEAD} (?:in|after) |retry_?delay\\?[\"']?: ?\\?[\"']?)((?:{_AMOUNT}(?:,? (?:and )?)?){{1,4}})"
)
_HEADER = (
    r"(?i)(?:retry[-_]after(?P<ms>[-_]ms)?"
    r"|resets_in_seconds)\\?[\"']?[:=] ?\\?[\"']?(?P<n>\d{1,9}(?:\.\d{1,9})?)(?![\d-])"
)
_HTTP_DATE = r"(?i)retry-after[\"']?: ?[\"']?\w{3}, (\d\d \w{3} \d{4} \d\d:\d\d:\d\d) GMT"
_ISO = (
    rf"(?i){_LEAD}(?:[ _](?:at|on|after))?[\"':= ]{{1,4}}"
    r"(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d{1,9})? ?(Z|UTC|[+-]\d\d:?\d\d)?"
)
_CLOCK = (
    rf"(?i){_LEAD} (?:at |on |after )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}} (?P<day>\d\d?)(?:st|nd|rd"
    rf"|th)?,? (?:(?P<year>\d{{4}}),? )?(?:at )?"
    r"|(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? (?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))?(?::\d\d)? ?(?P<half>[ap]m)?"
    r" ?(?:\((?P<zone>[\w/+:-]{1,40})\)|(?P<utc>UTC|GMT))?"
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def stated_reset(log: str, now: datetime) -> datetime | None:
    """The last reset time that the log's end states, in UTC and never before `now`.

    `now` is when the log was written. A time without a zone is in this machine's zone, as the agent's was.
    """
    now = now.astimezone(UTC)
    said = 0
    for line in reversed(read_lines(log)):
        if shows_progress(line) or said >= RECENT_LINES:
            break
        if line.kind is LineKind.SAID:
            said += 1
            try:
                reset = _reset_in(line.text, now)
            except (ValueError, OverflowError, OSError, ZoneInfoNotFoundError):
                continue  # no such date or zone: backing off is safer than a guess
            if reset and now - JUST_PASSED <= reset <= now + FURTHEST:
                return max(reset.astimezone(UTC), now)
    return None


def _reset_in(text: str, now: datetime) -> datetime | None:
    if found := re.search(_EPOCH, text):
        return datetime.fromtimestamp(int(found[1]), UTC)
    if found := re.search(_ISO, text):
        offset = (found[3] or "").upper().replace("UTC", "Z")
        return datetime.fromisoformat(f"{found[1]}T{found[2]}{offset}").astimezone(UTC)
    if found := re.search(_HTTP_DATE, text):
        return datetime.strptime(f"{found[1]} +0000", "%d %b %Y %H:%M:%S %z")
    if found := re.search(_SPAN, text):
        return now + timedelta(seconds=_seconds(found[1].lower()))
    if found := re.search(_HEADER, text):
        return now + timedelta(seconds=float(found["n"]) / (1000 if found["ms"] else 1))
    if found := re.search(_CLOCK, text):
        return _next_occurrence(found, now)
    return None


def _seconds(span: str) -> float:
    return sum(
        float(amount) * (_SECONDS.get(unit[:3]) or _SECONDS[unit[0]])
        for amount, unit in re.findall(_AMOUNT, span)
    )


def _next_occurrence(found: re.Match[str], now: datetime) -> datetime | None:
    zone = _zone(found["zone"] or found["utc"])
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    # Wall-clock arithmetic, with the zone applied last, stays right across a change to summer time.
    earliest = now - JUST_PASSED
    today = earliest.astimezone(zone).replace(tzinfo=None)
    first = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
    for days in range(FURTHEST.days + 1):
        wall = first + timedelta(days=days)
        moment = wall.replace(tzinfo=zone).astimezone(UTC)
        if moment >= earliest and _is_stated_day(found, wall):
            return moment
    return None


def _is_stated_day(found: re.Match[str], day: datetime) -> bool:
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        return (int(found["year"] or day.year), month, int(found["day"])) == (day.year, day.month, day.day)
    return not found["weekday"] or _WEEKDAYS[day.weekday()] == found["weekday"].lower()


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if fixed := re.fullmatch(r"(?i)(?:UTC|GMT)(?:([+-])(\d\d?)(?::?(\d\d))?)?", name):
        offset = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    return ZoneInfo(name)
