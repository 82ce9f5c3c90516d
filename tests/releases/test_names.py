"""The registered names and flags of each release still work."""

import json

import pytest

from tests.releases import surface
from tests.releases.test_stored import WHOLE


@pytest.fixture(params=WHOLE, ids=lambda path: path.name)
def released(request):
    return json.loads((request.param / "names.json").read_text())


def test_registered_names_and_flags(released):
    assert set(released["registered"]) - set(surface.registered_names()) == set()
    assert set(released["flags"]) - set(surface.flags()) == set()
