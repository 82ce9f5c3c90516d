"""A number as a spreadsheet shows it under a format code (ECMA-376, part 1, 18.8.31).

The one library for this, `ssf`, would add 40 MB of locales. Names and separators are English.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].?|\[[^\]]*\]?|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.',
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_OPERATORS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_OPERATORS |= {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_OF_TIME = re.compile(r"y+|m+|d+|h+|s+|am/pm|a/p|\[(?:h+|m+|s+)\]")
_DIGITS = ("0", "#", "?")
# Excel's own limit.
_LONGEST_CODE = 255
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_WIDE = Context(prec=1000, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    # A literal starts with a quotation mark.
    tokens: list[str]
    holds_for: Callable[[float], bool] | None
    is_time: bool


def _token(token: str) -> str:
    lower = token.lower()
    if _OF_TIME.fullmatch(lower) or lower in ("general", "e+", "e-", *"0#?.,%/@"):
        return lower
    if token[0] == "[":  # A currency, as in [$€-407], or a colour.
        return '"' + (re.split(r"[-\]]", token[2:])[0] if token[1:2] == "$" else "")
    padding = {"_": " ", "*": " ", "\\": token[1:], '"': token.strip('"')}
    return '"' + padding.get(token[0], token)


@lru_cache(1024)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_LONGEST_CODE] or "General"):
        parts.append([]) if token == ";" else parts[-1].append(token)
    sections = []
    for part in parts[:3]:
        tokens, rule = list(map(_token, part)), _CONDITION.search("".join(part))
        holds_for = rule and (lambda x, rule=rule: _OPERATORS[rule[1]](x, float(rule[2])))
        sections.append(_Section(tokens, holds_for, any(map(_OF_TIME.fullmatch, tokens))))
    return [s for s in sections if "@" not in s.tokens] or [_Section(["general"], None, False)]


def _general(value: float) -> str:
    if value == int(value) and abs(value) < 1e15:
        return str(int(value))
    return f"{value:.{max(10, min(len(str(int(abs(value)))) + 2, 15))}G}"


def _literal(token: str) -> str:
    return token[1:] if token[0] == '"' else token


def _time(value: float, tokens: list[str], is_1904: bool) -> str:
    places = sum(token == "0" for token in tokens)
    ticks = round(value * 86400 * 10 ** min(places, 3))
    seconds, fraction = divmod(ticks, 10 ** min(places, 3))
    # Excel takes 1900 for a leap year.
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30 + (value < 60))
    at, parts, decimals = (
        epoch + timedelta(seconds=seconds),
        [],
        iter(f"{fraction:0{min(places, 3)}}"),
    )
    kinds = [(n, t.strip("[]")[0]) for n, t in enumerate(tokens) if _OF_TIME.fullmatch(t)]
    around = zip([(0, ""), *kinds], kinds, [*kinds[1:], (0, "")], strict=False)
    minutes = {n for (_, before), (n, _), (_, after) in around if before == "h" or after == "s"}
    hour = at.hour % 12 or 12 if "am/pm" in tokens or "a/p" in tokens else at.hour
    for number, token in enumerate(tokens):
        kind, size = token[0], len(token)
        if not _OF_TIME.fullmatch(token):
            parts.append(next(decimals, "0") if token == "0" else _literal(token))
        elif kind == "[":
            parts.append(f"{seconds // {'h': 3600, 'm': 60, 's': 1}[token[1]]:0{size - 2}}")
        elif kind == "a":
            parts.append(("AM", "PM")[at.hour >= 12][: size // 2])
        elif kind == "y":
            parts.append(str(at.year)[-4 if size > 2 else -2 :])
        elif kind in "md" and size > 2:
            name = _MONTHS.split()[at.month - 1] if kind == "m" else _DAYS.split()[at.weekday()]
            parts.append(name[: 3 if size == 3 else 1 if (kind, size) == ("m", 5) else None])
        else:
            month = at.minute if number in minutes else at.month
            amount = {"m": month, "d": at.day, "h": hour, "s": at.second}[kind]
            parts.append(f"{amount:0{min(size, 2)}}")
    return "".join(parts)


def _whole(digits: str, tokens: list[str], is_grouped: bool = False) -> str:
    """Fills the places from the right. The first takes all the digits that are left."""
    places = [number for number, token in enumerate(tokens) if token in _DIGITS]
    least = len(places) - next((n for n, p in enumerate(places) if tokens[p] == "0"), len(places))
    digits = digits.lstrip("0").rjust(least, "0")
    if is_grouped:
        digits = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", digits)
    parts = ["" if token in _DIGITS else _literal(token) for token in tokens]
    for place in reversed(places[1:]):
        parts[place], digits = digits[-1:], digits[:-1]
    parts.insert(places[0] if places else len(parts), digits)
    return "".join(parts)


def _decimal(value: Decimal, tokens: list[str], is_grouped: bool) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    after = tokens[point + 1 :]
    places = [token for token in after if token in _DIGITS]
    rounded = value.quantize(Decimal(1).scaleb(-len(places)), context=_WIDE)
    whole, _, decimals = f"{rounded:f}".partition(".")
    least = len("".join(places).rstrip("#?"))
    digits = decimals.rstrip("0").ljust(least, "0")
    left = iter(digits)
    rest = "".join(next(left, "") if token in _DIGITS else _literal(token) for token in after)
    return _whole(whole, tokens[:point], is_grouped) + "." * bool(digits) + rest


def _fraction(value: Decimal, tokens: list[str]) -> str:
    above, below = "".join(map(_literal, tokens)).split("/", 1)
    fixed = re.match(r"[1-9]\d{0,8}", below)
    limit = 10 ** min(sum(map(below.count, _DIGITS)), 9) - 1 or 1
    denominator = int(fixed[0]) if fixed else Fraction(value).limit_denominator(limit).denominator
    whole, numerator = 0, round(Fraction(value) * denominator)
    if re.search(r"[0#?] +[0#?]", above):
        whole, numerator = divmod(numerator, denominator)
    return f"{whole or ''} {numerator}/{denominator}" if numerator else str(whole)


def _number(value: Decimal, tokens: list[str]) -> str:
    places = [number for number, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(_general(float(value)) if t == "general" else _literal(t) for t in tokens)
    if "/" in tokens[places[0] : places[-1] + 2]:
        return _fraction(value, tokens)
    is_grouped = "," in tokens[places[0] : places[-1]]
    trailing = re.match(",*", "".join(token[0] for token in tokens[places[-1] + 1 :]))
    value = value.scaleb(2 * tokens.count("%") - 3 * len(trailing[0] if trailing else ""))
    tokens = [token for token in tokens if token != ","]
    at = next((number for number, token in enumerate(tokens) if token in ("e+", "e-")), None)
    if at is None:
        return _decimal(value, tokens, is_grouped)
    head = tokens[: tokens.index(".") if "." in tokens[:at] else at]
    step = max(sum(token in _DIGITS for token in head), 1)
    decimals = sum(token in _DIGITS for token in tokens[len(head) : at])
    power = value.adjusted() // step * step if value else 0
    if value.scaleb(-power).quantize(Decimal(1).scaleb(-decimals), context=_WIDE) >= 10**step:
        power += step
    sign = "-" if power < 0 else "+" * (tokens[at] == "e+")
    mantissa = _decimal(value.scaleb(-power), tokens[:at], False)
    return f"{mantissa}E{sign}{_whole(str(abs(power)), tokens[at + 1 :])}"


@lru_cache(2**14)
def shown(value: float, code: str, is_1904: bool = False) -> str:
    """Without the spaces that only align it."""
    if not math.isfinite(value):
        return str(value)
    if code == "General":
        return _general(value)
    sections = _sections(code)
    if any(section.holds_for for section in sections):
        section = next((s for s in sections if not s.holds_for or s.holds_for(value)), sections[-1])
        has_sign = True
    else:
        number = 1 if value < 0 else 2 if value == 0 else 0
        section = sections[number if number < len(sections) else 0]
        has_sign = section is sections[0]
    if section.is_time:
        is_date = 0 <= value < 2_957_000
        return (
            " ".join(_time(value, section.tokens, is_1904).split()) if is_date else _general(value)
        )
    text = " ".join(_number(Decimal(f"{abs(value):.15g}"), section.tokens).split())
    text = re.sub(r"(?<=[$€£¥(]) (?=[\d(-])", "", text)
    return f"-{text}" if value < 0 and has_sign and re.search("[1-9]", text) else text
