"""What the commands share: short errors, quiet logs and output."""

import logging
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any

from mhqa_plugin.commands.outputs import guard_outputs
from mhqa_plugin.corpus.text import printable
from mhqa_plugin.errors import InputError
from mhqa_plugin.prediction import Outcome

logger = logging.getLogger(__name__)

Command = Callable[[Namespace], Any]


def _is_users_to_fix(error: Exception) -> bool:
    # Some commands never import AllenNLP.
    of_config = getattr(sys.modules.get("allennlp.common.checks"), "ConfigurationError", ())
    return isinstance(error, (InputError, OSError, of_config))


def with_short_errors(command: Command) -> Command:
    """Guards the command's outputs, and ends it with one line on an error that a user can fix.

    ALLENNLP_DEBUG keeps the traceback.
    """

    @wraps(command)
    def run(args: Namespace) -> Any:
        try:
            guard_outputs(args)
            return command(args)
        except BrokenPipeError:  # As in `allennlp predict ... | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except Exception as error:
            if os.environ.get("ALLENNLP_DEBUG") or not _is_users_to_fix(error):
                raise
            print(f"\nerror: {error}", file=sys.stderr)
            sys.exit(1)

    return run


def quieten_logs() -> None:
    """AllenNLP logs each config value as it loads an archive. ALLENNLP_LOG_LEVEL brings it back."""
    if not os.environ.keys() & {"ALLENNLP_LOG_LEVEL", "ALLENNLP_DEBUG"}:
        logging.getLogger().setLevel(logging.WARNING)


def report_faults(faults: Mapping[str, object]) -> None:
    for name, fault in faults.items():
        print(printable(f"{name}: {fault}."), file=sys.stderr)


class BadRecords:
    """Reports error lines as they pass, and sets the exit status once the rest are done."""

    def __init__(self) -> None:
        self.count = 0
        self.answered = 0
        self._cut = 0

    def watch(self, results: Iterable[Outcome]) -> Iterator[Outcome]:
        for outcome in results:
            if outcome[0] is None:
                self.count += 1
                print(f"\nerror: {outcome[1]['error']}", file=sys.stderr)
            else:
                self.answered += 1
                self._cut += outcome[1].get("truncated", False)
            yield outcome
        if self._cut:
            logger.warning(
                '%d records are marked "truncated": part of the question or the text was not read.'
                " See --no-pruning, and max_windows in docs/configuration.md.",
                self._cut,
            )
        if self.count and not self.answered:  # Raised while the old output file is still whole.
            raise InputError("No record could be read, so nothing was written.")

    def exit_if_any(self) -> None:
        if self.count:
            raise InputError(f"Answered {self.answered} records; {self.count} could not be read.")
