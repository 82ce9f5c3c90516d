"""Builds the plugin together with the official AllenNLP and allennlp-models 2.10.1.

Their pins no longer resolve and pip cannot override a dependency's pins, so their wheels are
checked by hash, unpacked into a git-ignored folder and shipped as top-level packages. Set
MHQA_WHEELS to a folder that holds both wheels to build without a package index.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from setuptools import find_namespace_packages, find_packages, setup
from setuptools.command.build_py import build_py

UPSTREAM = Path("_upstream")
REQUIREMENTS = """\
allennlp==2.10.1 --hash=sha256:d840f2cb285ded77f48fbe5c8f52fe955dc48d4462cae2baf4668eca10dd42fb
allennlp-models==2.10.1 \
--hash=sha256:2bd0f7f80e9b26182314e2b6534e6e8a414b2894db11065673aa7aca15554785
"""
HOOK = b"import mhqa_plugin.compat  # Added by mhqa-plugin; the only change to AllenNLP's files.\n"


def unpack_upstream() -> None:
    stamp = UPSTREAM / "requirements.txt"
    if stamp.exists() and stamp.read_text() == REQUIREMENTS:
        return
    shutil.rmtree(UPSTREAM, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        requirements = Path(folder, "requirements.txt")
        requirements.write_text(REQUIREMENTS)
        command = [sys.executable, "-m", "pip", "download", "--no-deps", "--require-hashes"]
        command += ["--only-binary=:all:", "--requirement", str(requirements), "--dest", folder]
        if wheels := os.environ.get("MHQA_WHEELS"):
            command += ["--no-index", "--find-links", wheels]
        subprocess.run(command, check=True)
        for wheel in Path(folder).glob("*.whl"):
            package = wheel.name.split("-")[0]
            with zipfile.ZipFile(wheel) as archive:
                code = [name for name in archive.namelist() if name.startswith(f"{package}/")]
                archive.extractall(UPSTREAM, code)
                licence = archive.read(f"{package}-2.10.1.dist-info/LICENSE")
            (UPSTREAM / package / "LICENSE").write_bytes(licence)
    entry = UPSTREAM / "allennlp" / "__init__.py"
    entry.write_bytes(HOOK + entry.read_bytes())
    stamp.write_text(REQUIREMENTS)


class BuildWithTemplates(build_py):
    """Puts the configs and fixtures where `allennlp mhqa init` finds them."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            for name in ("training_configs", "fixtures"):
                target = Path(self.build_lib, "mhqa_plugin", "_templates", name)
                shutil.copytree(name, target, dirs_exist_ok=True)


unpack_upstream()
setup(
    packages=find_packages(include=["mhqa_plugin*"])
    + find_namespace_packages(str(UPSTREAM), exclude=["*__pycache__*"]),
    package_dir={
        "mhqa_plugin": "mhqa_plugin",
        "allennlp": f"{UPSTREAM}/allennlp",
        "allennlp_models": f"{UPSTREAM}/allennlp_models",
    },
    package_data={
        "": ["*"],
        "mhqa_plugin.storage": ["ready/**/*"],
        "mhqa_plugin.commands": ["help.txt"],
        "mhqa_plugin.selection": ["weights/*.json"],
        "mhqa_plugin.dataset_readers.pruning": ["weights/*.json"],
        "mhqa_plugin.retrieval": ["weights/*.json", "models/**/*"],
    },
    include_package_data=False,
    cmdclass={"build_py": BuildWithTemplates},
)
