"""The text of what a browser draws within a line: pictures, form fields, formulas and powers."""

import re
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

CHECKED, UNCHECKED = "☒", "☐"
_TYPED = {
    "text",
    "number",
    "date",
    "time",
    "datetime-local",
    "month",
    "week",
    "email",
    "tel",
    "url",
}
_FILE_NAME = re.compile(
    r"\S+\.(?:png|jpe?g|gif|svg|webp|bmp|emf)|image|picture \d+|screen ?shot [\d-]+ at .*",
    re.IGNORECASE,
)
_GUESSED = re.compile("Description automatically generated|AI-generated content may be incorrect")
_NO_POWER = re.compile(r"st|nd|rd|th|TM|SM|e|er|re|o|a|[^\w+−–-].*|.{13,}|", re.DOTALL)
_LONGEST_FORMULA = 2000
_MATH_SIGNS = {"msup": "^", "msub": "_", "mfrac": "/"}


@cache
def _latex() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text(keep_braced_groups=False)


def formula(latex: str) -> str:
    r"""`\frac{a+b}{2} = 10^{3}` becomes `(a+b)/2 = 10^3`."""
    if len(latex) > _LONGEST_FORMULA or not re.search(r"[\\{]", latex):
        return latex
    # pylatexenc drops braces, and with them what a fraction or a power holds together.
    bracketed = re.sub(r"(?<=[\^_}])\{([^{}]+[-+ ][^{}]+)\}", r"{(\1)}", latex)
    bracketed = re.sub(r"(?<=frac)\{([^{}]+[-+ ][^{}]+)\}", r"{(\1)}", bracketed)
    try:
        return " ".join(_latex().latex_to_text(re.sub(r"(?<!\\)%", r"\\%", bracketed)).split())
    except Exception:  # It has errors of all kinds for a formula that lacks an argument.
        return latex


def _mathml(element: Element) -> str:
    if element.tag.startswith("annotation"):
        return ""
    parts = [part for part in map(_mathml, element) if part]
    if sign := _MATH_SIGNS.get(element.tag):
        return sign.join(
            part if re.fullmatch(r"[-−]?[\w.]+", part) else f"({part})" for part in parts
        )
    text = (element.text or "").strip() + "".join(parts)
    return f"√({text})" if element.tag == "msqrt" else text


def description(alt: str) -> str:
    """A picture's, unless it is only the name of its file, or Office's guess."""
    return "" if _FILE_NAME.fullmatch(alt.strip()) or _GUESSED.search(alt) else alt


def _input(element: Element) -> str:
    kind = element.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return UNCHECKED if element.get("checked") is None else CHECKED
    return element.get("value", "") if kind in _TYPED else ""


def _select(element: Element) -> str:
    chosen = (o for o in element.iter("option") if o.get("selected") is not None)
    return ", ".join("".join(option.itertext()).strip() for option in chosen)


# For the elements that are drawn in place of their content.
REPLACED = {
    "img": lambda element: description(element.get("alt", "")),
    "svg": lambda element: element.get("aria-label", ""),
    "input": _input,
    "select": _select,
    "math": _mathml,
}


def power_sign(raised: str) -> str:
    return "" if _NO_POWER.fullmatch(raised.strip()) else "^"


def index_sign(base: str) -> str:
    """What stands before lowered text: `101_2`, but `H2O`."""
    return "_" * base[-1:].isdigit()


def superscript_sign(element: Element) -> str:
    """What keeps a power, or a footnote's mark, from running into the number before it."""
    is_numerator = element.tail in ("/", "⁄")
    if is_numerator or element.find(".//a") is not None:
        return " "
    return power_sign("".join(element.itertext()))
