"""Finds the amounts, durations and dates in English text, as numbers that can be compared."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from word2number.w2n import word_to_num

_DAY = 86_400
_SECONDS = {
    "second": 1,
    "sec": 1,
    "minute": 60,
    "min": 60,
    "hour": 3600,
    "day": _DAY,
    "night": _DAY,
}
_SECONDS |= {"week": 7 * _DAY, "month": 2_629_800, "quarter": 7_889_400, "year": 31_557_600}
_EVERY = {"hourly": "hour", "daily": "day", "nightly": "day", "weekly": "week", "monthly": "month"}
_EVERY |= {"quarterly": "quarter", "yearly": "year", "annually": "year"}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "g": 1e9, "billion": 1e9, "t": 1e12}

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
SPELLED_NUMBER = (
    rf"(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:[- ](?:{_UNITS}))?"
    rf"|(?:thir|four|fif|six|seven|eigh|nine)teen|zero|ten|eleven|twelve|{_UNITS})\b"
)
_DIGITS = r"\d{1,3}(?:,\d{3}){1,4}(?:\.\d+)?|\d{1,12}(?:\.\d+)?"
_NUMBER = rf"(?P<n>{_DIGITS}|{SPELLED_NUMBER})"
_MONTH = (
    r"(?P<month>(?-i:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?))\b\.?"
)
_OF_MONTH, _YEAR = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b", r"(?P<year>(?:1[89]|20)\d\d)\b"


class Quantity(NamedTuple):
    # "date", "day" of the year, "year", "clock", "duration", "money", "share", "size" or "number".
    kind: str
    value: float
    start: int
    end: int


def _number(match: re.Match[str]) -> float:
    parts = match.groupdict()
    given, scale = (parts.get("n") or "1").lower(), parts.get("scale") or ""
    value = float(given.replace(",", "")) if given[0].isdigit() else word_to_num(given)
    return value * _SCALES.get(scale.lower(), 1)


def _days(match: re.Match[str]) -> float:
    parts = match.groupdict()
    month = parts["month"]
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return int(parts.get("year") or 0) * 372 + (number - 1) * 31 + int(parts.get("day") or 1)


def _minutes(match: re.Match[str]) -> float:
    half, hour = match.groupdict().get("half"), int(match["hour"])
    hour = hour % 12 + 12 * (half.lower() == "p") if half else hour
    return 60 * hour + int(match["minute"] or 0)


def _seconds(match: re.Match[str]) -> float:
    unit = match["unit"].lower()
    return _number(match) * _SECONDS[_EVERY.get(unit, unit)]


# Where two match the same text, the earlier holds.
_FORMS: list[tuple[str, str, Callable[[re.Match[str]], float]]] = [
    ("date", rf"{_YEAR}-(?P<month>[01]\d)-(?P<day>[0-3]\d)", _days),
    ("date", rf"{_OF_MONTH} (?:of )?{_MONTH},? {_YEAR}", _days),
    ("date", rf"{_MONTH}(?: {_OF_MONTH})?,? {_YEAR}", _days),
    ("day", rf"{_OF_MONTH} (?:of )?{_MONTH}", _days),
    ("day", rf"{_MONTH}(?: {_OF_MONTH})?", _days),
    ("clock", r"(?P<hour>[01]?\d)(?:[:.](?P<minute>[0-5]\d))? ?(?P<half>[ap])\.?m\b", _minutes),
    ("clock", r"(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)", _minutes),
    ("money", rf"[$£€]\s?{_NUMBER}(?: ?(?P<scale>k|m|thousand|million|billion)\b)?", _number),
    ("money", rf"{_NUMBER} ?(?:euros?|dollars?|pounds?|usd|eur|gbp)\b", _number),
    (
        "duration",
        rf"(?:{_NUMBER}|an?\b)\)?[ -]?(?:(?:business|working|calendar|full) )?"
        rf"(?P<unit>{'|'.join(_SECONDS)})s?\b",
        _seconds,
    ),
    ("duration", rf"(?P<unit>{'|'.join(_EVERY)})\b", _seconds),
    ("share", rf"{_NUMBER} ?(?:%|per ?cent)", _number),
    ("size", rf"{_NUMBER} ?(?P<scale>[kmgt])i?b\b", _number),
    ("year", rf"(?P<n>{_YEAR})", _number),
    ("number", rf"{_NUMBER}(?: (?P<scale>thousand|million|billion))?", _number),
]
_PATTERNS = [
    (kind, re.compile(rf"(?<![\w.]){form}", re.IGNORECASE | re.ASCII), value)
    for kind, form, value in _FORMS
]


@lru_cache(1024)
def quantities(text: str) -> tuple[Quantity, ...]:
    """In the order of the text."""
    found, taken = [], bytearray(len(text))
    for kind, pattern, value_of in _PATTERNS:
        for match in pattern.finditer(text):
            if not any(taken[match.start() : match.end()]):
                found.append(Quantity(kind, value_of(match), *match.span()))
                taken[match.start() : match.end()] = b"\1" * len(match[0])
    return tuple(sorted(found, key=lambda quantity: quantity.start))
