"""Whether the reported path is the model's own: what cutting its edges does to the answer.

The score is the log-probability of the answer's first and last token. The controls cut as many
other edges, from anywhere in the graph or from those that touch the path. Each rule for choosing
the path is tested on the same model.
"""

from itertools import islice, pairwise
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from allennlp.data import Batch

from benchmarks import common, memoised
from benchmarks.stored_runs import Study
from mhqa_plugin.api import load
from mhqa_plugin.graphs.schedule import breadth_first_schedule
from mhqa_plugin.models.span_search import best_spans
from mhqa_plugin.modules.functional import mask_scores
from mhqa_plugin.scoring.bootstrap import interval

DRAWS = 3
RULES = ("gradient", "attention")
Edge = tuple[int, int]


def without(graph: dict[str, Any], cut: list[Edge]) -> dict[str, Any]:
    edges = graph["edges"][0].numpy().copy()
    for one, other in cut:
        edges[one, other] = edges[other, one] = False
    if graph["kind"] == "entities":
        return graph | {"edges": torch.tensor(edges[None])}
    schedule = breadth_first_schedule(edges)
    arrays = {"edges": torch.tensor(edges[None]), "schedule": torch.tensor(schedule[None])}
    return graph | arrays | {"depth": int(schedule.max())}


@torch.inference_mode()
def drops(model: Any, batch: dict[str, Any], rule: str, random: Random) -> dict[str, float] | None:
    """None unless the answer is a span, messages reach it, and there are enough other edges."""
    text, graph = batch["text"], batch["graph"]
    states = model.encoder.window_states(text)

    def run(cut: list[Edge]) -> Any:
        with (
            patch.object(model.encoder, "window_states", return_value=states),
            patch.object(model, "path_rule", "attention" if cut else rule),
        ):
            return model(text, without(graph, cut), batch["metadata"])

    whole = run([])
    (line,) = model.lines(whole)
    sides = whole["span_start_logits"], whole["span_end_logits"]
    places = best_spans(*sides, text["answerable"], text["token_to_run"], 30)

    def score(output: Any) -> float:
        logits = (output[f"span_{side}_logits"] for side in ("start", "end"))
        chances = (mask_scores(values, text["answerable"]).log_softmax(-1)[0] for values in logits)
        return sum(values[place].item() for values, place in zip(chances, places, strict=True))

    if line["reasoning"].get("path_source") == "evidence":
        return None
    path = line["reasoning"].get("entity_path", line["reasoning"]["path"])
    own = [(min(step), max(step)) for step in pairwise(path)]
    edges = map(tuple, np.argwhere(np.triu(graph["edges"][0].numpy())).tolist())
    others: list[Any] = [edge for edge in edges if edge not in own]
    touching = [edge for edge in others if not set(edge).isdisjoint(path)]
    if line["answer_type"] != "span" or not 0 < len(own) <= len(touching):
        return None
    found = {"path": score(whole) - score(run(own))}
    for name, pool in (("anywhere", others), ("touching", touching)):
        cuts = (random.sample(pool, len(own)) for _ in range(DRAWS))
        found[name] = score(whole) - fmean(score(run(cut)) for cut in cuts)
    return found


def _row(rule: str, rows: list[dict[str, float]]) -> list[str]:
    cells = [f"`{rule}`", str(len(rows))]
    if not rows:
        return [*cells, "", "", ""]
    cells.append(f"{fmean(row['path'] for row in rows):.3f}")
    for name in ("anywhere", "touching"):
        gaps = [row["path"] - row[name] for row in rows]
        low, high = interval(gaps)
        cells.append(f"{fmean(gaps):.3f} ({low:.3f} to {high:.3f})")
    return cells


def main() -> None:
    parser = common.model_parser(__doc__)
    parser.add_argument(
        "--train", type=Path, help="the model is a config, which trains on this over stored states"
    )
    parser.add_argument("--precision", choices=memoised.PRECISIONS, default="float32")
    parser.add_argument("--work", type=Path, default=Path("runs/paper-tables"))
    parser.set_defaults(seeds=[13], epochs=2)
    args = parser.parse_args()
    if args.train:
        three = "{ selector:: { type: 'pairs', num_paragraphs: 3 } }"
        study = Study(args, {"": args.train}, [])
        model, reader = study.trained(str(Path(args.archive).resolve()), three)
    else:
        predictor = load(args.archive, always_answer=True).predictor
        model, reader = predictor._model, predictor.reader
    found: dict[str, list[dict[str, float]]] = {rule: [] for rule in RULES}
    for question in islice(reader.questions(args.data), args.records):
        batch = Batch([reader.text_to_instance(question.unlabelled())]).as_tensor_dict()
        for rule, rows in found.items():
            if row := drops(model, batch, rule, Random(question.id)):
                rows.append(row)
    head = ["Rule", "Answers", "Fall", "Minus any others'", "Minus touching ones'"]
    common.print_table(head, [_row(rule, rows) for rule, rows in found.items()])


if __name__ == "__main__":
    main()
