"""Whether breadth-first order helps, where it should: the graph alone must find the chain.

The `multi_hop` model reads all of a record's paragraphs, each in a window of its own and with no
selector's help, over a frozen encoder. Every graph has the same two layers' weights.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.stored_runs import Study, parser_of, places_of, reported_parts
from mhqa_plugin.graphs import Graph, GraphBuilder, LinkGraphBuilder, Node
from mhqa_plugin.graphs.schedule import depths, schedule_of
from mhqa_plugin.records import read_questions

BASE = """{
    encoder:: 'cross-encoder/ms-marco-MiniLM-L6-v2',
    selector:: { type: 'all' },
    batch_size:: 8,
    dataset_reader+: { chain_together: false, max_instances: 1000 },
    data_loader+: { derive: null, hold_out: 0, weights: {} },
}"""
SYSTEMS = {
    "breadth_first": "{}",
    "all_at_once": "{ reasoner:: 'gat', model+: { reasoner+: { return_pass: true } } }",
    "random_order": "{ dataset_reader+: { graph: { type: 'links_in_random_order' } } }",
    "rewired": "{ dataset_reader+: { graph+: { rewire: true } } }",
    "no_graph": "{ reasoner:: 'none' }",
}


@GraphBuilder.register("links_in_random_order")
class RandomOrder(LinkGraphBuilder):
    """The same edges and as many layers, but the sentences' depths are dealt out at random."""

    def build(self, nodes: Sequence[Node]) -> Graph:
        graph = super().build(nodes)
        edges, depth = graph.arrays["edges"], depths(graph.arrays["edges"])
        np.random.default_rng(zlib.crc32(nodes[0].text.encode())).shuffle(depth[1:])
        schedule = schedule_of(edges, depth)
        return replace(
            graph, arrays=graph.arrays | {"schedule": schedule}, depth=int(schedule.max())
        )


def main() -> None:
    parser = parser_of(__doc__, "order")
    parser.add_argument(
        "--longer",
        nargs=2,
        type=Path,
        action="append",
        default=[],
        metavar=("TRAIN", "DEV"),
        help="another data set; its dev questions count if they need three paragraphs or more",
    )
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    args = parser.parse_args()
    parts = reported_parts(args.dev)
    others = chain(*(read_questions(dev) for _, dev in args.longer))
    if long := [q for q in others if q.labels and q.labels.num_gold > 2]:
        parts[f"{len(long)} long chains"] = long
    train = {str(place): path for place, path in enumerate([args.train, *dict(args.longer)])}
    study, places = Study(args, train, list(chain(*parts.values()))), places_of(parts)
    found = {
        name: study.runs("training_configs/multi_hop_cpu.jsonnet", f"{BASE} + {SYSTEMS[name]}")
        for name in args.systems
    }
    first, rows = found[args.systems[0]], []
    for name, runs in found.items():
        row = [f"`{name}`", f"{runs.num_weights:,}"]
        for part in places.values():
            row.append(
                " / ".join(f"{runs.of(metric, part).mean():.1f}" for metric in ("f1", "sp_f1"))
            )
            row.append("" if runs is first else runs.minus(first, "sp_f1", part))
        rows.append([*row, ", ".join(f"{mean:.1f}" for mean in runs.of("sp_f1").mean(1))])
    columns = chain(*((name, "Change") for name in parts))
    common.print_table(["System", "Parameters", *columns, "Each seed"], rows)
    print(f"{sum(runs.cpu_seconds for runs in found.values()) / 3600:.2f} CPU hours")


if __name__ == "__main__":
    main()
