"""What lies on a disk, and commands that run as a user without special rights would."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import tantivy

from tests.helpers import ROOT, Result


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def content(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}


def not_private(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


def text_on_disk(folder):
    """Every file's bytes, and what each index stores, even of documents marked as deleted."""
    found = [str(path).encode() + data for path, data in content(folder).items()]
    for meta in folder.rglob("meta.json"):
        listed = json.loads(meta.read_bytes())
        assert len(list(meta.parent.glob("*.store"))) == len(listed["segments"])
        listed["segments"] = [segment | {"deletes": None} for segment in listed["segments"]]
        with tempfile.TemporaryDirectory() as copy:
            shutil.copytree(meta.parent, copy, dirs_exist_ok=True)
            Path(copy, "meta.json").write_text(json.dumps(listed))
            searcher = tantivy.Index.open(copy).searcher()
            hits = searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1).hits
            found += [searcher.doc(address)["stored"][0] for _, address in hits]
    return b"".join(found).decode(errors="replace").lower()


def run_unprivileged(*args, max_file_bytes=None, env=None):
    """In a process that file permissions bind, and whose files may have a limit on their size."""
    command = [sys.executable, "-m", "mhqa_plugin", *map(str, args)]
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv, to give up root's rights")
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner", *command]

    def limit():
        if max_file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

    done = subprocess.run(
        command, capture_output=True, cwd=ROOT, env=os.environ | (env or {}), preexec_fn=limit
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())
