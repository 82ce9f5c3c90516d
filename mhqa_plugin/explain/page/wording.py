"""How the page writes names and numbers."""

from mhqa_plugin.records.question import Name


def heading(name: Name | None) -> str:
    """A paragraph's name; None is that of the question's node."""
    if name is None:
        return "Question"
    return f"Paragraph {name}" if isinstance(name, int) else name.strip() or "Untitled"


def shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(fraction: float) -> str:
    """Only certainty is written as 0% or 100%."""
    if 0 < fraction < 0.01:
        return "<1%"
    return ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def signed(score: float) -> str:
    return f"{score:+z.3f}".replace("-", "−")
