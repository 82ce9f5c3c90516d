"""The reader for a model that weighs a chain of paragraphs against its rivals."""

from random import Random
from typing import Any

import numpy as np
from allennlp.data import DatasetReader, Instance

from mhqa_plugin.cues import cue_arrays
from mhqa_plugin.graphs import GraphBuilder, LinkGraphBuilder
from mhqa_plugin.readers.sequence import Reading, TokenSequence
from mhqa_plugin.readers.span_labels import chain_labels
from mhqa_plugin.readers.spans import HotpotReader
from mhqa_plugin.selection import BeamSelector, ParagraphSelector, Selection
from mhqa_plugin.selection.selector import WeighedSelection


@DatasetReader.register("multi_hop")
class MultiHopReader(HotpotReader):
    """Registered as `multi_hop`, as its model is. Takes `hotpot`'s options, and any span data.

    The selector's chain shares a window, unless `chain_together` is false, and each other paragraph
    has its own. Their order is the selector's, in training too.
    """

    def __init__(
        self,
        model_name: str,
        selector: ParagraphSelector | None = None,
        graph: GraphBuilder | None = None,
        training_context: str = "selected",
        title_answers: bool = True,
        chain_together: bool = True,
        serialization_dir: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            model_name,
            selector or BeamSelector(serialization_dir=serialization_dir),
            graph=graph or LinkGraphBuilder(),
            training_context=training_context,
            title_answers=title_answers,
            serialization_dir=serialization_dir,
            **kwargs,
        )
        self._chain_together = chain_together

    def instance(self, example: Any, shuffler: Random | None = None) -> Instance:
        selection, documents = example.selection, example.documents
        chain = selection.chain or selection.read
        together = sum(d.paragraph in chain for d in documents) if self._chain_together else 0
        passage = TokenSequence(
            self.tokenizer, example.asked, documents, (), self._title_entities, together
        )
        graph = self._graph.build(passage.nodes_by_window(self._max_tokens))
        reading = Reading(example.question, selection, passage, graph, example.truncated)
        text = passage.text_field(
            self._max_tokens,
            answerable=passage.answerable(),
            token_to_run=np.array(passage.token_to_run),
            **_selection_arrays(selection, [document.paragraph for document in documents]),
            **(cue_arrays(passage.nodes) if self._cues else {}),
        )
        labels = chain_labels(example.question, passage)
        return Instance({"text": text, "labels": labels, **reading.graph_fields()})


def _selection_arrays(selection: Selection, shown: list[int]) -> dict[str, np.ndarray]:
    """A selector that gives no chances is taken to be fairly sure of its chain, if it has one."""
    chain, fit = selection.chain, WeighedSelection.fit
    chances = {i: (0.9 if i in chain else 0.1) if chain else 0.5 for i in selection.read}
    if isinstance(selection, WeighedSelection):
        chances, fit = dict(zip(selection.read, selection.chances, strict=True)), selection.fit
    return {
        "chances": np.array([chances[index] for index in shown], dtype=np.float32),
        "chain_fit": np.array(fit, dtype=np.float32),
    }
