"""The `multi_hop` model's reasoners over a frozen encoder, with a rewired control.

A system is a name, or a jsonnet file with an object to add to `multi_hop_cpu`. The intervals are
over questions, of the seeds' mean.
"""

import argparse
import json
from itertools import islice
from pathlib import Path

import numpy as np
from allennlp.common.util import import_module_and_submodules

from benchmarks.stored_runs import METRICS, Study, parser_of
from mhqa_plugin.records import read_questions

BASE = """{
    batch_size:: 8,
    selector:: { type: 'beam', num_paragraphs: 4 },
    data_loader+: { derive: null, hold_out: 0, weights: {} },
}"""
PAIR = "{ selector+:: { num_paragraphs: 2 } }"
ALONE = "{ dataset_reader+: { chain_together: false } }"
SYSTEMS = {
    "none": "{ reasoner:: 'none' }",
    "bfr": "{}",
    "rewired": "{ dataset_reader+: { graph+: { rewire: true } } }",
    "outward": "{ model+: { reasoner+: { return_pass: false } } }",
    "gat": "{ reasoner:: 'gat', model+: { reasoner+: { num_layers: 3 } } }",
    "dfgn": "{ reasoner:: 'dfgn' }",
    "paper": "{ dataset_reader+: { graph: {} }, model+: { reasoner: { type: 'bfr' } } }",
    "cues": "{ cues:: true, dataset_reader+: {option_cues: true}, model+: {option_cues: true} }",
    "pair": PAIR,
    "pair_none": PAIR + " + { reasoner:: 'none' }",
    "alone": ALONE,
    "alone_none": ALONE + " + { reasoner:: 'none' }",
}


def _system(name: str) -> str:
    if name not in SYSTEMS and not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"{name} is no file, nor one of {', '.join(SYSTEMS)}")
    return name


def main() -> None:
    parser = parser_of(__doc__, "frozen")
    parser.add_argument("--records", type=int, help="use only the first dev records")
    parser.add_argument("--systems", nargs="+", type=_system, default=list(SYSTEMS))
    parser.add_argument("--include-package", action="append", default=[])
    args = parser.parse_args()
    for package in args.include_package:
        import_module_and_submodules(package)
    study = Study(args, {"": args.train}, list(islice(read_questions(args.dev), args.records)))
    found = {}
    for name in args.systems:
        own = SYSTEMS.get(name) or f"(import {json.dumps(str(Path(name).resolve()))})"
        packages = [] if name in SYSTEMS else args.include_package
        found[name] = study.runs(
            "training_configs/multi_hop_cpu.jsonnet", f"{BASE} + {own}", packages
        )
    # 2WikiMultihopQA and MuSiQue have no joint figure, and are compared by answer F1.
    main = "f1" if any(np.isnan(runs.scores).any() for runs in found.values()) else "joint_f1"
    for name, runs in found.items():
        means = {metric: runs.of(metric).mean() for metric in METRICS}
        print(f"{name}: " + ", ".join(f"{m} {mean:.1f}" for m, mean in means.items() if mean >= 0))
        print(f"  {main} by seed:", *runs.of(main).mean(1).round(1))
        for other in dict.fromkeys([args.systems[0], "bfr"]):
            if other != name and other in found:
                print(f"  minus {other}:", runs.minus(found[other], main))


if __name__ == "__main__":
    main()
