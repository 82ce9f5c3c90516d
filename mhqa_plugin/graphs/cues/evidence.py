"""Cues to whether a sentence is evidence: its place, its words, and whom it names."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from mhqa_plugin.corpus.text import coverage, stems_of, words
from mhqa_plugin.graphs import Node

# An archive's weights depend on this order, and on each cue's meaning.
EVIDENCE_CUES = (
    "first",
    "second",
    "last",
    "depth_in_paragraph",
    "paragraph_length",
    "covers_question",
    "covers_most_in_paragraph",
    "covers_anew",
    "covers_anything_anew",
    "covers_alone",
    "names_other_paragraph",
    "names_other_paragraph_first",
    "shares_other_entity",
    "opens_other_paragraph",
    "has_question_entity",
    "has_title",
    "title_in_question",
    "other_title_in_question",
    "paragraph_names_other",
    "paragraph_is_named",
    "paragraph_covers_question",
)


def evidence_cues(nodes: Sequence[Node]) -> np.ndarray:
    """The question's row is zero. Shape: (num_nodes, len(EVIDENCE_CUES))"""
    question, sentences = nodes[0], nodes[1:]
    asked, phrase = stems_of(question.text), f" {' '.join(words(question.text))} "
    stems = [stems_of(node.text) for node in sentences]
    holders = Counter(stem for found in stems for stem in found & asked)
    share = partial(coverage, asked)

    def is_asked(title: str) -> bool:
        return bool(title) and f" {title} " in phrase

    cues = np.zeros((len(nodes), len(EVIDENCE_CUES)), dtype=np.float32)
    for paragraph in {node.paragraph for node in sentences}:
        own = [place for place, node in enumerate(sentences) if node.paragraph == paragraph]
        others = [node for node in sentences if node.paragraph != paragraph]
        title = sentences[own[0]].title
        other_titles = {node.title for node in others} - {title, ""}
        other_entities = {key for node in others for key in node.entities}
        openings = [stems_of(f"{node.title} {node.text}") for node in others if node.sentence == 0]
        naming = [place for place in own if sentences[place].entities & other_titles]
        most, earlier = max(share(stems[place]) for place in own), stems_of(title)
        of_paragraph = {
            "paragraph_length": np.log(len(own)),
            "title_in_question": is_asked(title),
            "other_title_in_question": any(map(is_asked, other_titles)),
            "paragraph_names_other": bool(naming),
            "paragraph_is_named": title in other_entities,
            "paragraph_covers_question": share(earlier.union(*(stems[place] for place in own))),
        }
        for place in own:
            node, found = sentences[place], stems[place]
            anew = found - earlier
            values = of_paragraph | {
                "first": node.sentence == 0,
                "second": node.sentence == 1,
                "last": place == own[-1],
                "depth_in_paragraph": np.log1p(node.sentence),
                "covers_question": share(found),
                "covers_most_in_paragraph": share(found) == most > 0,
                "covers_anew": share(anew),
                "covers_anything_anew": bool(anew & asked),
                "covers_alone": share({stem for stem in found if holders[stem] == 1}),
                "names_other_paragraph": place in naming,
                "names_other_paragraph_first": place in naming[:1],
                "shares_other_entity": bool(node.entities & other_entities - question.entities),
                "opens_other_paragraph": np.log1p(
                    max((len(anew & opening) for opening in openings), default=0)
                ),
                "has_question_entity": bool(node.entities & question.entities - {title}),
                "has_title": title in node.entities,
            }
            cues[place + 1] = [values[name] for name in EVIDENCE_CUES]
            earlier |= found
    return cues
