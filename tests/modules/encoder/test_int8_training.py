import copy

import pytest
import torch

from mhqa_plugin.modules import Encoder
from mhqa_plugin.modules.encoder.adapters import (
    Adapters,
    FrozenInt8Linear,
    has_vnni,
    round_frozen_layers,
)
from tests.helpers import TINY


def rounded(matrix):
    steps = [row.abs().max().clamp(min=1e-30) / 127 for row in matrix]
    return torch.stack([(row / s).round() * s for row, s in zip(matrix, steps, strict=True)])


@pytest.mark.skipif(not has_vnni(), reason="needs a processor with VNNI")
@pytest.mark.parametrize("seed", range(3))
def test_the_product_and_its_gradient_are_those_of_the_rounded_factors(seed):
    torch.manual_seed(seed)
    plain = torch.nn.Linear(48, 20).requires_grad_(False)
    round_frozen_layers(layer := copy.deepcopy(plain))
    states, above = torch.randn(14, 48), torch.randn(14, 20)
    states[:, 3] += 50
    above[0] = 0
    found = layer(states.requires_grad_().view(2, 7, 48)).view(14, 20)
    found.backward(above)
    mean = states.mean(0)
    expected = rounded(states - mean) @ rounded(plain.weight).T + plain(mean)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(states.grad, rounded(above) @ rounded(plain.weight.T).T)
    assert 0 < (found - plain(states)).abs().max() < 0.03
    assert torch.equal(layer.eval()(states), plain(states))


def test_only_frozen_layers_are_rounded_and_the_weights_keep_their_names():
    plain, fast = (Encoder(TINY, False, adapters=Adapters(2, int8=on)) for on in (False, True))
    assert plain.state_dict().keys() == fast.state_dict().keys()
    layers = [module for module in fast.modules() if isinstance(module, torch.nn.Linear)]
    kinds = {(isinstance(layer, FrozenInt8Linear), layer.weight.requires_grad) for layer in layers}
    assert kinds == {(True, False), (False, True)}
