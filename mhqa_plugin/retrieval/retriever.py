"""The interface of retrievers, and plain BM25."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from allennlp.common import Params, Registrable
from allennlp.common.checks import ConfigurationError
from more_itertools import always_iterable

from mhqa_plugin.corpus.citation import Retrieved, Route
from mhqa_plugin.corpus.documents.ignoring import IgnoreOptions
from mhqa_plugin.corpus.index.corpora import open_corpus, results_file
from mhqa_plugin.corpus.index.embedding import Embedding
from mhqa_plugin.corpus.index.index import Index
from mhqa_plugin.corpus.index.scope import WHOLE, Scope
from mhqa_plugin.errors import InputError, check_probability
from mhqa_plugin.records import Question
from mhqa_plugin.records.layouts import question_text
from mhqa_plugin.records.retrieved import over_passages
from mhqa_plugin.retrieval.spelling import question_terms
from mhqa_plugin.storage.cache import ResultCache

logger = logging.getLogger(__name__)

Corpus = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Hit(NamedTuple):
    # Of an entry of the index.
    id: str
    # That it is part of the evidence.
    chance: float
    route: Route
    is_outdated: bool = False


class Retriever(Registrable):
    """Implement `search`. It is given a question's text alone, so no label can reach it.

    `corpus` is an index, or folders and files, which are indexed in the cache on first use. An
    empty list, as in a saved model, means none yet. `exclude` has patterns to leave out of folders,
    and without `ignore` their ignore files do not hold.
    """

    default_implementation = "hybrid"
    # What it was built from.
    config: Mapping[str, Any] = {}
    scope = WHOLE

    def __init__(
        self,
        corpus: str | list[str],
        num_passages: int = 10,
        exclude: str | list[str] | None = None,
        ignore: bool = True,
    ) -> None:
        if corpus in ("", None) or num_passages < 1:
            raise ConfigurationError("A retriever needs a corpus, and num_passages of at least 1.")
        self.sources = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
        self.ignore_options = IgnoreOptions(tuple(always_iterable(exclude)), ignore)
        self.num_passages = num_passages

    @classmethod
    def from_params(cls, params: Params, *args: Any, **extras: Any) -> "Retriever":
        if cls is Retriever and "type" not in params:
            params["type"] = kind_of(params)
        config = params.duplicate().as_dict(quiet=True)
        retriever = super().from_params(params, *args, **extras)
        retriever.config = config
        return retriever

    def loaded_options(self) -> dict[str, Any]:
        """For options that name files, their content, since an unpacked archive does not last."""
        return {}

    @property
    def embedding(self) -> Embedding | None:
        """How its corpus is to be embedded, if at all."""
        return None

    @cached_property
    def index(self) -> Index:
        return self.opened()

    def opened(self) -> Index:
        if not self.sources:
            raise InputError("There is no corpus to search. Name a folder, files or an index.")
        return open_corpus(self.sources, self.ignore_options, self.embedding).part(self.scope)

    def over(self, index: Index) -> Self:
        """A copy that searches this index."""
        retriever = object.__new__(type(self))
        retriever.__dict__ = vars(self) | {"index": index}
        return retriever

    def limited_to(self, scope: Scope) -> Self:
        """A copy that searches only part of its corpus."""
        retriever = self.over(self.index.part(scope))
        retriever.scope = scope
        if any(scope) and not retriever.index.files:
            logger.warning("No passage lies within those patterns and meets those conditions.")
        return retriever

    def reopen(self) -> Index:
        """Takes in what has changed in the corpus."""
        self.__dict__.pop("index", None)
        return self.index

    def results_file(self) -> Path:
        """Where a `ResultCache` keeps what was computed from this corpus."""
        return results_file(self.sources, self.index)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned process opens the index for itself, if it needs it."""
        return {name: value for name, value in vars(self).items() if name != "index"}

    def search(self, question: str) -> list[Hit]:
        """At most `num_passages`, best first."""
        raise NotImplementedError

    def wording(self, question: str, hits: Sequence[Hit] = ()) -> str:
        """The question as a model should read it beside these hits."""
        return question

    def passage(self, hit: Hit) -> Retrieved:
        entry = self.index.get(hit.id)
        passage = entry.passage
        found: Retrieved = {
            **self.index.citation(entry),
            "number": entry.number,
            "chance": round(hit.chance, 6),
            "reached": hit.route,
            "places": [list(place) for place in passage.places],
        }
        if hit.is_outdated:
            found["outdated"] = True
        if passage.layout:
            found["layout"] = [list(part) for part in passage.layout]
        if passage.sentence_ends is not None:
            found["sentence_ends"] = list(passage.sentence_ends)
        return found

    def passages(self, question: str, min_confidence: float | None = None) -> list[Retrieved]:
        """As a prediction's `retrieved`, without those whose `chance` is below `min_confidence`."""
        check_probability(min_confidence, "min_confidence")
        found = map(self.passage, self.search(question_text({"question": question}, "question")))
        return [passage for passage in found if passage["chance"] >= (min_confidence or 0)]

    def fill(
        self, questions: Sequence[Question], cache: ResultCache | None = None
    ) -> list[Question]:
        """The questions with passages of the corpus in place of their own paragraphs."""
        texts = [question.text for question in questions]
        found = (cache or ResultCache()).results(
            self, lambda new: [*map(self.search, new)], texts, lambda text: [text, self.scope]
        )
        hits = ([Hit(*hit) for hit in own] for own in found)
        return [
            over_passages(question, [*map(self.passage, own)], self.wording(question.text, own))
            for question, own in zip(questions, hits, strict=True)
        ]


def kind_of(options: Mapping[str, Any]) -> str:
    """Options that only `breadth_first` has choose it, unless a `type` is given."""
    is_of_words = "weights" in options or "reranker" in options
    return options.get("type", "breadth_first" if is_of_words else Retriever.default_implementation)


def retriever_over(
    corpus: Corpus | None, own: Retriever | None, name: str | None = None, **options: Any
) -> Retriever:
    """A model's `own` retriever keeps its options and weights, unless `name` is another kind's.

    Without a `corpus`, it also keeps its corpus and what it leaves out of that.
    """
    config, loaded = {"type": name or kind_of(options)}, {}
    if own and name in (None, kind_of(own.config)):
        loaded = {k: v for k, v in own.loaded_options().items() if k not in options}
        dropped = (*loaded, *(() if corpus is None else ("corpus", "exclude", "ignore")))
        config = {key: value for key, value in own.config.items() if key not in dropped}
    if corpus is not None:
        options["corpus"] = list(map(os.fspath, always_iterable(corpus)))
    elif not config.get("corpus"):
        raise InputError("There is no corpus to search, or to leave files out of. Give --corpus.")
    return Retriever.from_params(Params(config | options).duplicate(), **loaded)


@Retriever.register("bm25")
class Bm25Retriever(Retriever):
    """One search. Registered as `bm25`. A hit's probability is 0.9 (score / best score)^2."""

    @property
    def cache_key(self) -> Any:
        return [self.index.version, self.num_passages]

    def search(self, question: str) -> list[Hit]:
        terms = dict.fromkeys(question_terms(self.index, question), 1.0)
        found = self.index.search(terms, self.num_passages)
        route = Route(by="search", after=None, words="")
        return [Hit(entry.id, 0.9 * (score / found[0][1]) ** 2, route) for entry, score in found]
