"""A training step of each reasoner against a two-layer GAT's, and its share outside the encoder."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import common
from benchmarks.steps import Step, TimedTraining
from mhqa_plugin.scoring.bootstrap import interval


def main() -> None:
    common.log_only_errors()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--reasoners", nargs="+", default=["bfr", "dfgn"])
    parser.add_argument("--steps", type=int, default=24)
    args = parser.parse_args()
    names = list(dict.fromkeys(["gat", *args.reasoners]))
    steps: dict[str, list[Step]] = {name: [] for name in names}
    with TemporaryDirectory() as folder:
        runs = {}
        for name in names:
            addition = f"{{ reasoner:: '{name}', trainer+: {{ cuda_device: -1 }} }}"
            config = common.config_of(
                "training_configs/hotpot_bfr_cpu.jsonnet", addition, Path(folder)
            )
            runs[name] = TimedTraining(config, args.data, folder)
            runs[name].step()  # The first one allocates the optimiser's state.
        # All see the same batches, and take turns at going first.
        for turn in range(args.steps):
            for name in np.roll(names, turn):
                steps[name].append(runs[name].step())
    reference = np.array([step.seconds for step in steps["gat"]])
    for name in names:
        seconds, in_encoder, *_ = np.array(steps[name]).T
        low, high = interval(seconds / reference)
        outside = seconds - in_encoder
        print(
            f"{name}: {seconds.mean():.2f} s, {(seconds / reference).mean():.3f} of gat's "
            f"({low:.3f} to {high:.3f}); outside the encoder {1000 * outside.mean():.0f} ms, "
            f"{outside.sum() / seconds.sum():.1%}"
        )


if __name__ == "__main__":
    main()
