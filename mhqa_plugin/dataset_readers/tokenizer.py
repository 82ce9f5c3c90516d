"""An encoder's tokenizer, with character offsets and its template for a pair of texts."""

import json
import logging
import math
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from mhqa_plugin.corpus.text import ACCENTS, plain_spaces, unbroken
from mhqa_plugin.errors import InputError, first_line
from mhqa_plugin.storage.bundle import bundled, encoder_folder

logger = logging.getLogger(__name__)

_CLUSTER = re.compile(rf" +|.[{ACCENTS}]*")


class Wordpieces(NamedTuple):
    ids: list[int]
    # Character ranges in the text as given, without white space. A blank token's is empty.
    starts: list[int]
    ends: list[int]

    def over(self, start: int, end: int) -> tuple[int, int]:
        """The tokens that overlap a character range, the end excluded."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def part(self, first: int, stop: int) -> "Wordpieces":
        return Wordpieces(*(column[first:stop] for column in self))


class OffsetTokenizer:
    def __init__(self, model_name: str, serialization_dir: str | None = None) -> None:
        def write(folder: Path) -> None:
            from transformers import AutoTokenizer

            try:
                tokenizer = AutoTokenizer.from_pretrained(model_name, trust_remote_code=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"The encoder {model_name!r} is neither a folder nor a model that could be "
                    f"fetched from huggingface.co: {first_line(error)}"
                ) from error
            tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

        with bundled(serialization_dir, "tokenizer", model_name, write) as folder:
            self._backend = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._drop_unembedded_tokens(model_name, serialization_dir)
        self._backend.no_padding()
        self._backend.no_truncation()
        self.model_name = model_name

        pair = self._backend.encode("a", "b")
        first = [place for place, part in enumerate(pair.sequence_ids) if part == 0]
        second = [place for place, part in enumerate(pair.sequence_ids) if part == 1]
        # The special tokens of `opening question middle context closing`.
        self.opening: list[int] = pair.ids[: first[0]]
        self.middle: list[int] = pair.ids[first[-1] + 1 : second[0]]
        self.closing: list[int] = pair.ids[second[-1] + 1 :]
        self.context_type: int = pair.type_ids[second[0]]
        self.num_special = len(self.opening) + len(self.middle) + len(self.closing)

    def _drop_unembedded_tokens(self, model_name: str, serialization_dir: str | None) -> None:
        """A word that was added to the tokenizer alone is read in pieces, like any other."""
        added = self._backend.get_added_tokens_decoder()
        if all(token.special for token in added.values()):
            return
        with encoder_folder(model_name, serialization_dir) as folder:
            size = json.loads((folder / "config.json").read_bytes()).get("vocab_size", math.inf)
        if max(added) >= size:
            logger.warning(
                "%s has no embeddings for its added tokens, which are unused.", model_name
            )
            state = json.loads(self._backend.to_str())
            state["added_tokens"] = [token for token in state["added_tokens"] if token["id"] < size]
            self._backend = Tokenizer.from_str(json.dumps(state))

    def tokenize(self, texts: Sequence[str], leading_space: bool = True) -> list[Wordpieces]:
        """Neither the layout of a text nor the encoding of its accents changes a token."""
        # `</s>` in a user's text is text. Set here, since pickling drops the switch.
        self._backend.encode_special_tokens = True
        return [self._tokenize(text, leading_space) for text in texts]

    def _tokenize(self, text: str, leading_space: bool) -> Wordpieces:
        whole, origins = unbroken(text)
        seen, firsts, stops = _tidied(plain_spaces(whole))
        if not seen:
            return Wordpieces([], [], [])
        if len(whole) < len(text):
            firsts, stops = [origins[at] for at in firsts], [origins[at - 1] + 1 for at in stops]
        if leading_space:
            seen, firsts, stops = f" {seen}", [firsts[0], *firsts], [firsts[0], *stops]
        # A blank token may start past the last character.
        firsts = [*firsts, firsts[-1]]
        encoding = self._backend.encode(seen, add_special_tokens=False)
        spans = [(a + 1, b) if a < b and seen[a] == " " else (a, b) for a, b in encoding.offsets]
        starts = [firsts[start] for start, _ in spans]
        ends = [stops[end - 1] if start < end else firsts[start] for start, end in spans]
        return Wordpieces(encoding.ids, starts, ends)


def _tidied(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """Strips, squeezes spaces and composes accents. Also gives each character's range in `text`."""
    start, stop = len(text) - len(text.lstrip()), len(text.rstrip())
    if "  " not in text and unicodedata.is_normalized("NFC", text):
        return text[start:stop], range(start, stop), range(start + 1, stop + 1)
    letters, firsts, stops = [], [], []
    for cluster in _CLUSTER.finditer(text, start, stop):
        for letter in unicodedata.normalize("NFC", cluster[0].strip()) or " ":
            letters.append(letter)
            firsts.append(cluster.start())
            stops.append(cluster.end())
    return "".join(letters), firsts, stops
