"""Every name that a release made public still works."""

import importlib
import json

import pytest

from tests.releases import surface
from tests.releases.test_stored import WHOLE


@pytest.fixture(params=WHOLE, ids=lambda path: path.name)
def released(request):
    return json.loads((request.param / "names.json").read_text())


def accepts(now, then):
    """Whether each call that fitted the arguments `then` fits those of `now`."""
    if then is None or now is None:
        return then is now
    old, new = ([name for name in names if name[0] != "*"] for names in (then, now))
    return (
        len(new) >= len(old)
        and all(b in (a, f"{a}=") for a, b in zip(old, new, strict=False))
        and all(name.endswith("=") for name in new[len(old) :])
        and {name for name in then if name[0] == "*"} <= set(now)
    )


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (["a", "b="], True),
        (["a=", "b=", "c="], True),
        (["a", "b"], False),
        (["a", "c=", "b="], False),
        (["x", "b="], False),
        (["a"], False),
        (None, False),
    ],
)
def test_what_counts_as_a_break(now, fits):
    assert accepts(now, ["a", "b="]) == fits


def test_imports_and_arguments(released):
    broken = []
    for path, names in released["imports"].items():
        module = importlib.import_module(path)
        for name, members in names.items():
            now = surface.describe(getattr(module, name), also=members)
            broken += [
                f"{path}.{name}.{member}"
                for member, then in members.items()
                if member not in now or not accepts(now[member], then)
            ]
    assert broken == []


def test_registered_names_and_flags(released):
    assert set(released["registered"]) - set(surface.registered_names()) == set()
    assert set(released["flags"]) - set(surface.flags()) == set()


def test_an_old_path_gives_the_very_object_of_today():
    """tests/test_packaging.py tries one as a program's first import."""
    import mhqa_plugin.pipeline.data_loader

    from mhqa_plugin import learned_selection, pipeline, readers, training

    assert mhqa_plugin.pipeline.data_loader is training.data_loader
    assert training.data_loader.__spec__.name == "mhqa_plugin.training.data_loader"
    assert pipeline.CascadeSelector is learned_selection.CascadeSelector
    assert readers.ChainReader is learned_selection.ChainReader
    assert readers.passage.Passage is readers.sequence.TokenSequence


def test_a_name_that_never_existed_fails_as_usual():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("mhqa_plugin.pipeline.absent")
    with pytest.raises(AttributeError, match="has no attribute 'Absent'"):
        _ = importlib.import_module("mhqa_plugin.readers").Absent
