"""`allennlp evaluate`, ending in a table."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from allennlp.commands import Subcommand, evaluate
from allennlp.common.params import parse_overrides

from mhqa_plugin.commands.common import quieten_logs, with_short_errors
from mhqa_plugin.commands.loading import load_model, locate_model
from mhqa_plugin.commands.options import add_switches
from mhqa_plugin.commands.outputs import OutputFile, declare
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import replacing
from mhqa_plugin.storage.members import READERS, Config

_OUTPUTS = {"output_file": ("METRICS", ".outputs"), "predictions_output_file": ("PREDS", ".preds")}
_ROWS = {"": "Answer", "sp_": "Support", "joint_": "Joint"}
_COLUMNS = {"em": "EM", "f1": "F1", "prec": "Precision", "recall": "Recall"}


@Subcommand.register("evaluate", exist_ok=True)
class Evaluate(evaluate.Evaluate):
    def add_subparser(self, parser: Any) -> ArgumentParser:
        subparser = super().add_subparser(parser)
        for option in _OUTPUTS:
            declare(subparser, option, lambda names: list(map(OutputFile, names.split(","))))
        add_switches(subparser, corpus=True)
        subparser.set_defaults(func=with_short_errors(_evaluate))
        return subparser


def metrics_table(metrics: dict[str, float]) -> str:
    """The official figures as a grid of percentages, and the others as they are."""
    rest, lines = dict(metrics), []
    for prefix, row in _ROWS.items():
        if all(prefix + column in rest for column in _COLUMNS):
            cells = (f"{100 * rest.pop(prefix + column):11.2f}" for column in _COLUMNS)
            lines.append(f"{row:<8}{''.join(cells)}")
    if lines:
        lines = [" " * 8 + "".join(f"{name:>11}" for name in _COLUMNS.values()), *lines, ""]
    width = max(map(len, rest), default=0)
    return "\n".join(
        lines + [f"{name:<{width}}  {round(value, 4)}" for name, value in rest.items()]
    )


def _count_every_question(config: Config, args: Namespace) -> Config:
    """What limited or thinned the training data applies here only if it is asked for again."""
    asked, overrides = parse_overrides(args.overrides), {}
    for block in set(READERS) - asked.keys():
        for option, off in (("max_instances", None), ("skip_bad_records", False)):
            if config.get(block, {}).get(option):
                overrides[f"{block}.{option}"] = off
    for block in {"data_loader", "validation_data_loader"} - asked.keys():
        if (config.get(block) or {}).get("corpus"):
            overrides[f"{block}.corpus"] = None
        # MuSiQue's script wants predictions in the order of the questions.
        if args.predictions_output_file and (config.get(block) or {}).get("type") == "mhqa":
            overrides[f"{block}.keep_order"] = True
    return overrides


def _name_outputs(args: Namespace) -> None:
    """One of each kind for each input. As in AllenNLP, `--auto-names` renames those asked for."""
    inputs, is_json = args.input_file.split(","), args.input_file[:1] in "{["
    for option, (kind, suffix) in _OUTPUTS.items():
        if (targets := getattr(args, option)) and args.auto_names in (kind, "ALL"):
            setattr(args, option, [OutputFile(Path(name).with_suffix(suffix)) for name in inputs])
        elif targets and len(targets) != len(inputs) and not is_json:
            raise InputError("Name one output file for each input file, with commas between.")
    args.auto_names = "NONE"


def _evaluate(args: Namespace) -> dict[str, float]:
    quieten_logs()
    _name_outputs(args)
    model = locate_model(args.archive_file, args)
    args.archive_file = load_model(model, args, _count_every_question(model.config, args))
    with ExitStack() as stack:
        # AllenNLP empties its output files before it has anything to put in them.
        scratch, drafts = Path(stack.enter_context(TemporaryDirectory())), list[Any]()
        for option in _OUTPUTS:
            if targets := getattr(args, option):
                paths = [scratch / f"{option}{place}" for place in range(len(targets))]
                streams = [stack.enter_context(replacing(target)) for target in targets]
                drafts += zip(paths, streams, strict=True)
                setattr(args, option, ",".join(map(str, paths)))
        metrics = evaluate.evaluate_from_args(args)
        for path, stream in drafts:
            with path.open(encoding="utf-8") as draft:
                stream.writelines(draft)
    print(f"\n{metrics_table(metrics)}")
    return metrics
