"""Tables 4, 5 and 7 of the BFR-Graph paper, and its layer count, over stored encoder states.

Each row is a config of training_configs/ablations, scaled down.
"""

import json
from collections import Counter
from itertools import chain

from benchmarks import common
from benchmarks.stored_runs import METRICS, Study, parser_of, places_of, reported_parts

# Each config's row, and its answer, support and joint F1 on the dev set (Huang and Yang).
ROWS = {
    "full": ("Full model", (81.82, 88.80, 73.98)),
    "table4_no_bfr_weights_multi_score": ("Table 4: a plain GNN", (80.72, 87.77, 72.20)),
    "table5_replace_1": ("Table 5: 1 layer replaced", (81.86, 88.49, 73.80)),
    "table5_replace_2": ("Table 5: 2 layers", (81.57, 88.50, 73.62)),
    "table5_replace_3": ("Table 5: 3 layers", (80.66, 87.63, 72.04)),
    "table5_replace_4": ("Table 5: 4 layers", (77.08, 86.50, 67.97)),
    "table7_no_entity_weights": ("Table 7: no entity weights", (81.91, 88.53, 73.90)),
    "table7_no_distance_weights": ("Table 7: no distance weights", (81.98, 88.55, 73.91)),
    "table7_no_weights": ("Table 7: neither weight", (81.90, 88.51, 73.75)),
    "table7_no_sentence_score": ("Table 7: no sentence score", (81.73, 88.75, 73.97)),
    "table7_no_paragraph_score": ("Table 7: no paragraph score", (81.81, 88.64, 73.95)),
    "table7_no_multi_score": ("Table 7: neither score", (81.73, 88.56, 73.68)),
    "control_rewired": ("Ours: rewired edges", ()),
    "control_no_graph": ("Ours: no graph", ()),
}
SCALED_DOWN = common.ROOT / "training_configs/lib/scaled_down.libsonnet"


def _published(scores: tuple[float, ...]) -> list[str]:
    if not scores:
        return ["", ""]
    gain = f"{scores[-1] - ROWS['full'][1][-1]:+.2f}".replace("-", "\N{MINUS SIGN}")
    return [" / ".join(f"{score:.2f}" for score in scores), "" if gain == "+0.00" else gain]


def main() -> None:
    parser = parser_of(__doc__, "paper-tables")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    args = parser.parse_args()
    parts = reported_parts(args.dev)
    study, places = Study(args, {"": args.train}, list(chain(*parts.values()))), places_of(parts)
    addition = f"(import {json.dumps(str(SCALED_DOWN))})"
    found = {
        name: study.runs(f"training_configs/ablations/{name}.jsonnet", addition)
        for name in dict.fromkeys(["full", *args.rows])
    }
    full, rows = found["full"], []
    for name, runs in found.items():
        row = [ROWS[name][0], *_published(ROWS[name][1])]
        for part in places.values():
            row.append(" / ".join(f"{runs.of(metric, part).mean():.1f}" for metric in METRICS))
            row.append("" if runs is full else runs.minus(full, "joint_f1", part))
        rows.append([*row, ", ".join(f"{mean:.1f}" for mean in runs.of("joint_f1").mean(1))])
    columns = chain(*((name, "Change") for name in ("The paper", *parts)))
    common.print_table(["Row", *columns, "Each seed"], rows)
    depths = sorted(Counter(full.depths.tolist()).items())
    common.print_table(
        ["Layers", *(str(depth) for depth, _ in depths)],
        [["Questions (%)", *(f"{100 * count / len(full.depths):.1f}" for _, count in depths)]],
    )
    print(f"{sum(runs.cpu_seconds for runs in found.values()) / 3600:.2f} CPU hours")


if __name__ == "__main__":
    main()
