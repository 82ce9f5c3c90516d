"""Errors that a user can fix. The command line prints them without a traceback."""

import os


class InputError(ValueError):
    """A file, record or archive cannot be used. The message names it and says why."""


class RecordError(InputError):
    """One record is bad; those around it may be good."""

    def __init__(self, message: str, record_id: str | None = None) -> None:
        super().__init__(message)
        self.record_id = record_id


def check_probability(value: object, name: str) -> None:
    """None stands for a default."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 <= value <= 1):  # type: ignore[operator]
        raise InputError(f"{name} must be from 0 to 1, not {value!r}.")


def megabytes_in(variable: str, default: int) -> int:
    """A limit that the environment may set, in bytes."""
    given = os.environ.get(variable, "").strip() or str(default)
    if not given.isdecimal():
        raise InputError(f"{variable} must be a whole number of megabytes, not {given!r}.")
    return int(given) * 10**6


def first_line(error: BaseException) -> str:
    """Of a library's error, to quote in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
