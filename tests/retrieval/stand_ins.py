"""Stand-ins for the two transformers of hybrid search: tiny random ones, and scripted ones."""

import json
import re
import shutil
from dataclasses import asdict

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import BertConfig, BertModel

from mhqa_plugin.corpus.text import content_words
from mhqa_plugin.retrieval import encoders
from mhqa_plugin.retrieval.encoders import Judgement, Span, Split
from mhqa_plugin.retrieval.hybrid import SCORER_FILE
from mhqa_plugin.storage.checksums import sha256
from mhqa_plugin.storage.weights import PinnedCheckpoint

SHIPPED = encoders.MODELS
CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}


def write_tiny_models(folder):
    """Their checkpoint is `public.safetensors` there."""
    torch.manual_seed(0)
    for name in ("vocab.txt", SCORER_FILE):
        shutil.copy(SHIPPED / name, folder)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    transformer = BertModel(BertConfig(**CONFIG), add_pooling_layer=False)
    save_file(transformer.state_dict(), public := folder / "public.safetensors")
    pin = PinnedCheckpoint("tiny/search", "0" * 40, sha256(public), "", [])
    for name in ("embedder", "cross_encoder"):
        (folder / name).mkdir()
        (folder / name / "checkpoint.json").write_text(json.dumps(asdict(pin)))
    sizes = {"pooler": 32, "relevance": 1, "kinds": 3, "pointers": 8}
    heads = torch.nn.ModuleDict({name: torch.nn.Linear(32, size) for name, size in sizes.items()})
    save_file(heads.state_dict(), folder / "cross_encoder" / encoders.WEIGHTS_FILE)


def _span(pattern, text, start=0):
    found = re.compile(pattern).search(text, start)
    return Span(*found.span(1), 0.9) if found else Span(0, 0, 0.0)


class ScriptedJudge:
    """It counts shared words, points at what follows "by", and splits at "the ... that"."""

    key = "scripted"

    def __init__(self):
        self.pairs = []

    def judge(self, question, texts):
        asked, texts = content_words(question), list(texts)
        self.pairs += [(question, text) for text, _ in texts]
        shares = [len(asked & content_words(text)) / len(asked) for text, _ in texts]
        answers = [_span(r" by (?:the )?([^.]+)", *text) for text in texts]
        return [
            Judgement(12 * share - 8, answer) for share, answer in zip(shares, answers, strict=True)
        ]

    def split(self, question):
        words = _span(r".*(the \w+ that [^?]+)", question)
        sides = _span(r", (\w+) or", question), _span(r" or (\w+)", question)
        kind = "chain" if words.end else "comparison" if sides[0].end else "single"
        return Split({name: float(name == kind) for name in encoders.KINDS}, words, sides)


class CountingEmbedder:
    """Texts are near if they have the same word for a boat, or another."""

    key = "counting"

    def __init__(self):
        self.texts = []

    def vector(self, text):
        return np.array([100 * bool(re.search("boat|vessel", text)), 10], np.int8)

    def __call__(self, texts):
        self.texts += texts
        return np.stack([self.vector(text) for text in texts])
