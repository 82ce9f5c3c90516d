"""The two small transformers of hybrid search, in 8 bits on ONNX Runtime.

Each text is a run of its own, so that no score depends on its batch. Runs go side by side.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Encoding
from tokenizers.implementations import BertWordPieceTokenizer

from mhqa_plugin.corpus.text import plain_spaces
from mhqa_plugin.modules.onnx import conversion
from mhqa_plugin.modules.onnx.encoder import open_session
from mhqa_plugin.storage import cache as cache_folder
from mhqa_plugin.storage.checksums import sha256_of_files
from mhqa_plugin.storage.weights import PinnedCheckpoint, State, with_checkpoint

MODELS = Path(__file__).parent / "models"
WEIGHTS_FILE = "weights.safetensors"
MAX_TOKENS, MAX_QUESTION_TOKENS = 256, 64
# The cross-encoder's outputs for each token are the start and the end logit of each of these.
POINTERS = ("answer", "words", "first_side", "second_side")
KINDS = ("single", "chain", "comparison")
_CORES = torch.get_num_threads()
_TRANSFORMER = "encoder.transformer."
# No token is this long, so the rest of a text would be cut anyway.
_MAX_CHARACTERS = 12 * MAX_TOKENS


@cache
def tokenizer(folder: Path) -> BertWordPieceTokenizer:
    return BertWordPieceTokenizer(str(folder / "vocab.txt"))


def tokens_of(folder: Path, first: str, second: str | None = None) -> Encoding:
    """Of a text, or of a question and a passage. Offsets count in the texts as given."""
    own = tokenizer(folder)
    parts = [
        own.encode(plain_spaces(text[:_MAX_CHARACTERS]), add_special_tokens=False)
        for text in (first, *([] if second is None else [second]))
    ]
    parts[0].truncate(MAX_TOKENS - 2 if second is None else MAX_QUESTION_TOKENS)
    if second is not None:
        parts[1].truncate(MAX_TOKENS - 3 - len(parts[0]))
    return own.post_process(parts[0], None if second is None else parts[1])


def bert(folder: Path, state: State) -> Any:
    from transformers import BertConfig, BertModel

    config = json.loads((folder / "config.json").read_bytes())
    dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    with torch.random.fork_rng(devices=[]):
        model = BertModel(BertConfig(**config, **dropout), add_pooling_layer=False)
    own = {k.removeprefix(_TRANSFORMER): v for k, v in state.items() if k.startswith(_TRANSFORMER)}
    model.load_state_dict(own)
    return model


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """By process, since no thread survives a fork."""
    return ThreadPoolExecutor(_CORES)


class _Encoder:
    """Raises `CheckpointUnavailable` if it has to fetch its checkpoint, and cannot."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, own = folder, folder / name
        files = [*own.iterdir(), folder / "config.json", Path(conversion.__file__)]
        self.key = sha256_of_files(files)[:24]
        stored = load_file(own / WEIGHTS_FILE) if (own / WEIGHTS_FILE).exists() else {}
        self._stored = {key: value.float() for key, value in stored.items()}
        if cache_folder.has_onnx(entry := cache_folder.onnx_entry(self.key)):
            self._session = open_session(entry / conversion.ONNX_FILE, 1)
            return
        pin = PinnedCheckpoint.of_folder(own)
        transformer = bert(folder, with_checkpoint(self._stored, pin))

        def write(target: Path) -> None:
            conversion.convert(transformer, None, True, target, is_packed=False)
            (target / cache_folder.SHAPE).write_text(json.dumps([pin.repo, True]))

        with cache_folder.storing_onnx(entry, write) as written:
            self._session = open_session(written / conversion.ONNX_FILE, 1)

    def _states(self, tokens: Encoding) -> np.ndarray:
        """Shape: (num_tokens, hidden_dim)"""
        ids = np.array([tokens.ids], np.int64)
        inputs = {"ids": ids, "types": np.array([tokens.type_ids], np.int64)}
        inputs |= {"positions": np.arange(ids.size, dtype=np.int64)[None], "windows": 0 * ids}
        return self._session.run(None, inputs)[0][0]

    def _each(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(_threads(os.getpid()).map(function, items))


class Embedder(_Encoder):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "embedder")

    def vector(self, text: str) -> np.ndarray:
        """The mean of its tokens' states, scaled to fill 8 bits. Only its direction counts."""
        mean = self._states(tokens_of(self.folder, text)).mean(0)
        return (mean * (127 / max(np.abs(mean).max(), 1e-9))).round().astype(np.int8)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Shape: (num_texts, hidden_dim)"""
        return np.stack(self._each(self.vector, texts))


class Span(NamedTuple):
    start: int
    end: int
    probability: float


class Judgement(NamedTuple):
    """Of a passage, for a question."""

    # The log-odds that it is evidence.
    relevance: float
    # What it says that the answer is, if it is.
    answer: Span


class Split(NamedTuple):
    """What a question stands on."""

    # By the names in `KINDS`.
    kinds: dict[str, float]
    # In a chain: the words that stand for something not yet known.
    words: Span
    # In a comparison.
    sides: tuple[Span, Span]


def _softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits))


def best_span(logits: np.ndarray, tokens: Encoding, first: int, longest: int) -> Span:
    """The likeliest run of whole words among the tokens from `first` to the last but one.

    `logits` are for its start and its end. Shape: (num_tokens, 2)
    """
    offsets, words = tokens.offsets[first:-1], np.array(tokens.word_ids[first:-1])
    if not offsets:
        return Span(0, 0, 0.0)
    opens = np.diff(words, prepend=-1) != 0
    starts, ends = (_softmax(own) for own in logits[first:-1].T)
    joint = np.tril(np.triu(np.outer(starts * opens, ends * np.roll(opens, -1))), longest - 1)
    start, end = np.unravel_index(joint.argmax(), joint.shape)
    return Span(offsets[start][0], offsets[end][1], float(joint[start, end]))


class CrossEncoder(_Encoder):
    """A re-ranker that we taught two more jobs: to split a question, and to point at an answer."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "cross_encoder")
        self._heads = {k: v.numpy() for k, v in self._stored.items() if "encoder." not in k}

    def _linear(self, name: str, states: np.ndarray) -> np.ndarray:
        # Without BLAS, whose own threads would take the cores of the other runs.
        product = np.einsum("...i,oi->...o", states, self._heads[f"{name}.weight"])
        return product + self._heads[f"{name}.bias"]

    def _judged(self, question: str, text: tuple[str, int]) -> Judgement:
        states = self._states(tokens := tokens_of(self.folder, question, text[0]))
        relevance = self._linear("relevance", np.tanh(self._linear("pooler", states[0])))
        places = enumerate(zip(tokens.type_ids, tokens.offsets, strict=True))
        first = next((n for n, (part, (at, _)) in places if part and at >= text[1]), len(tokens))
        answer = best_span(self._linear("pointers", states)[:, :2], tokens, first, 12)
        return Judgement(float(relevance[0]), answer)

    def judge(self, question: str, texts: Iterable[tuple[str, int]]) -> list[Judgement]:
        """Each text comes with the offset from which an answer may lie in it."""
        return self._each(partial(self._judged, question), texts)

    def split(self, question: str) -> Split:
        states = self._states(tokens := tokens_of(self.folder, question))
        kinds = _softmax(self._linear("kinds", states[:MAX_QUESTION_TOKENS].mean(0))).tolist()
        logits = self._linear("pointers", states)
        words, *sides = (best_span(logits[:, n : n + 2], tokens, 1, 40) for n in (2, 4, 6))
        return Split(dict(zip(KINDS, kinds, strict=True)), words, (sides[0], sides[1]))
