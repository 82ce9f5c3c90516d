"""The part of a corpus that one question is asked of: `--within` and `--where`."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from more_itertools import always_iterable
from pathspec import GitIgnoreSpec

from mhqa_plugin.errors import InputError

MOST_RULES, LONGEST_RULE = 50, 300
Within = str | Iterable[str] | None
Where = Mapping[str, Any] | Iterable[str] | None


class Condition(NamedTuple):
    key: str
    value: str
    # False for `KEY!=VALUE`.
    is_wanted: bool


def _plain(value: Any) -> str:
    return str(value).strip().casefold()


@lru_cache(64)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)


class Scope(NamedTuple):
    # Patterns as in a .gitignore, of which a file must match one.
    within: tuple[str, ...] = ()
    # These must all hold of a passage's `fields`.
    where: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, within: Within = None, where: Where = None) -> "Scope":
        """`where` has `KEY=VALUE` and `KEY!=VALUE`, or maps `KEY` and `KEY!` to values."""
        if isinstance(where, Mapping):
            where = [f"{k}={v}" for k, values in where.items() for v in always_iterable(values)]
        patterns, rules = tuple(map(str, always_iterable(within))), list(always_iterable(where))
        if len(given := [*patterns, *rules]) > MOST_RULES or any(
            len(r) > LONGEST_RULE for r in given
        ):
            raise InputError(
                f"The limit is {MOST_RULES} filters, of {LONGEST_RULE} characters each."
            )
        conditions = []
        for rule in rules:
            key, sign, value = rule.partition("=")
            if not (sign and key.strip("! ")):
                raise InputError(f"{rule!r} is no condition. Write KEY=VALUE or KEY!=VALUE.")
            conditions.append(
                Condition(_plain(key.removesuffix("!")), _plain(value), key[-1] != "!")
            )
        if any(pattern.count("*") > 6 for pattern in patterns):
            raise InputError("A pattern may have at most six stars.")
        try:
            _spec(patterns)
        except ValueError as error:
            raise InputError(f"{error}. Write it as in a .gitignore.") from None
        return cls(patterns, tuple(conditions))

    def has_file(self, name: str) -> bool:
        return not self.within or _spec(self.within).match_file(name)

    def has_fields(self, fields: Mapping[str, Any]) -> bool:
        own = {_plain(key): value for key, value in fields.items()}
        return all(
            (value in map(_plain, always_iterable(own.get(key)))) == is_wanted
            for key, value, is_wanted in self.where
        )


WHOLE = Scope()
