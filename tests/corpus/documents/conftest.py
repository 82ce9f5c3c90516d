import pytest

from mhqa_plugin.corpus.documents import list_files, read_passages


@pytest.fixture
def read(tmp_path):
    """Saves a file into a folder, with the `others` beside it, and gives its passages."""

    def read(name, content, warn=lambda _: None, others=None):
        for own, data in {name: content, **(others or {})}.items():
            (path := tmp_path / "folder" / own).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        source = list_files([tmp_path / "folder"]).source(name)
        source.is_strict = False
        passages = list(read_passages(source))
        for warning in source.warnings:
            warn(warning)
        return passages

    return read
