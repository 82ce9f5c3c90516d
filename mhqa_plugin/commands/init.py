"""Copy training_configs/ and fixtures/ out of the install."""

import filecmp
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mhqa_plugin.commands.outputs import OutputFolder
from mhqa_plugin.errors import InputError
from mhqa_plugin.storage.atomic import replacing

_FOLDERS = ("training_configs", "fixtures")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=OutputFolder, help="where to put the two folders")


def templates() -> Path:
    """A wheel has them inside the package; an editable install has them beside it."""
    package = Path(__file__).parents[1]
    return package / "_templates" if (package / "_templates").is_dir() else package.parent


def run(args: Namespace) -> None:
    root = templates()
    sources = [path for name in _FOLDERS for path in (root / name).rglob("*") if path.is_file()]
    targets = {Path(args.directory, source.relative_to(root)): source for source in sorted(sources)}
    for target, source in targets.items():
        if target.exists() and not filecmp.cmp(source, target, shallow=False):
            raise InputError(f"{target} exists and differs, so nothing was copied.")
    for target, source in targets.items():
        if not target.exists():
            with replacing(target) as stream:
                stream.buffer.write(source.read_bytes())
    config = Path(args.directory, "fixtures", "hotpot_bfr.jsonnet")
    print(f"Copied {len(targets)} files. Try: allennlp train {config} -s runs/tiny")
