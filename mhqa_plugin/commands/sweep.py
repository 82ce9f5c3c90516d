"""Train a config over several settings and seeds, and print one table. Repeat it to resume."""

import json
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from allennlp.common import Params

from mhqa_plugin.api import load
from mhqa_plugin.commands.common import quieten_logs
from mhqa_plugin.commands.loading import read_config
from mhqa_plugin.commands.outputs import OutputFolder, guard_outputs
from mhqa_plugin.commands.score import read_gold, score_file
from mhqa_plugin.commands.train import check_folder_name, seeded
from mhqa_plugin.errors import InputError
from mhqa_plugin.modules.device import chosen_device
from mhqa_plugin.scoring.bootstrap import comparison_table
from mhqa_plugin.storage.atomic import replacing
from mhqa_plugin.storage.checksums import sha256_of_files
from mhqa_plugin.storage.sources import resolve
from mhqa_plugin.training.resuming import check_unchanged, train_to_the_end

_NAME = re.compile(r"[\w-]+")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a jsonnet file")
    parser.add_argument("data", help="the labelled questions to score each run on")
    parser.add_argument(
        "-s", "--serialization-dir", type=OutputFolder, required=True, help="for the runs"
    )
    parser.add_argument(
        "--setting",
        nargs=2,
        action="append",
        metavar=("NAME", "JSONNET"),
        help="an object to add to the config; the others are compared with the first",
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=[13, 14, 15])
    parser.add_argument("-o", "--overrides", default="", help="JSON that overrides every config")
    parser.add_argument("--always-answer", action="store_true", help="score every best guess")


def _config(base: str, addition: str, seed: int, overrides: str) -> Params:
    with TemporaryDirectory() as folder:
        path = Path(folder, "setting.jsonnet")
        source = f"(import {json.dumps(str(Path(base).resolve()))}) + ({addition}\n)"
        path.write_text(source, encoding="utf-8")
        config = read_config(str(path), overrides)
    return Params(config.params | seeded(config.params, seed))


def _predictions(config: Params, folder: Path, args: Namespace) -> Path:
    """Trains, unless that is done, and answers the questions, unless that is."""
    device = chosen_device(config["trainer"].get("cuda_device", None))
    archive = train_to_the_end(config, folder, args.include_package)
    quieten_logs()
    key = sha256_of_files(Path(path) for _, path in resolve(args.data))[:12]
    answers = folder / f"predictions-{key}{'-always' * args.always_answer}.jsonl"
    if not answers.exists():
        predictor = load(archive, device, always_answer=args.always_answer).predictor
        with replacing(answers) as stream:
            for _, line in predictor.predict_entries(predictor.reader.entries(args.data)):
                stream.write(predictor.dump_line(line))
    return answers


def run(args: Namespace) -> None:
    settings = dict(args.setting or [("config", "{}")])
    if len(settings) < len(args.setting or ()) or not all(map(_NAME.fullmatch, settings)):
        raise InputError("Give each setting a name of its own, of letters, digits, - and _.")
    check_folder_name(str(args.serialization_dir))
    questions = read_gold(args.data)
    runs = {
        Path(args.serialization_dir, name, f"seed-{seed}"): _config(
            args.config, addition, seed, args.overrides
        )
        for name, addition in settings.items()
        for seed in args.seeds
    }
    # A mistake in the last setting shows before the first has trained.
    for folder, config in runs.items():
        check_unchanged(config, folder)
        guard_outputs(args, config.params)
    scores: dict[str, list[list[dict[str, float]]]] = {name: [] for name in settings}
    for number, (folder, config) in enumerate(runs.items(), 1):
        print(f"Run {number} of {len(runs)}: {folder}", file=sys.stderr)
        with redirect_stdout(sys.stderr):  # AllenNLP logs there, and it is kept for the table.
            answers = _predictions(config, folder, args)
        scores[folder.parent.name].append(score_file(str(answers), questions))
    print(comparison_table(scores))
