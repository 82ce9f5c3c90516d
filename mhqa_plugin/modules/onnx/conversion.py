"""Writes a transformer of BERT's family as one ONNX graph, in ONNX Runtime's fused operators."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

from mhqa_plugin.modules.onnx.int8 import WEIGHT_LEVELS

ONNX_FILE, WEIGHTS = "encoder.onnx", "encoder.bin"
_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_FUSED = ("Attention", "BiasGelu", "DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention")
_SMOOTHED = ("attention.self.query", "intermediate.dense", "output.dense")
# Weights start at a page's edge, so that they can be mapped.
_PAGE = 4096

Arrays = dict[str, np.ndarray]
_PROBE_WINDOWS, _PROBE_LENGTH = 16, 128


def can_convert(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    is_plain = config.model_type in _FAMILY and not config.is_decoder
    return is_plain and absolute and config.hidden_act == "gelu"


class _Writer:
    """With `scales` for the inputs of some linear layers, it writes all of them in 8 bits."""

    def __init__(self, state: Arrays, scales: Arrays, stream: BinaryIO) -> None:
        import onnx

        self._onnx, self._state, self._scales, self._stream = onnx, state, scales, stream
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def _constant(self, values: np.ndarray) -> str:
        onnx, name = self._onnx, f"c{len(self.constants)}"
        if values.dtype == np.int64 or not values.ndim:  # Shapes are needed before any file is.
            self.constants.append(onnx.numpy_helper.from_array(values, name))
            return name
        kind = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = onnx.TensorProto(name=name, data_type=kind, dims=values.shape)
        tensor.data_location = tensor.EXTERNAL
        offset = self._stream.seek(-(-self._stream.tell() // _PAGE) * _PAGE)
        self._stream.write(np.ascontiguousarray(values).data)
        for key, value in (("location", WEIGHTS), ("offset", offset), ("length", values.nbytes)):
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output, domain = f"n{len(self.nodes)}", "com.microsoft" if operator in _FUSED else ""
        self.nodes.append(
            self._onnx.helper.make_node(operator, names, [output], domain=domain, **attributes)
        )
        return output

    def _joined(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        weight, bias = (
            np.concatenate([self._state[f"{name}.{part}"] for name in names])
            for part in ("weight", "bias")
        )
        return weight.T, bias

    def linear(self, states: str, *names: str, gelu: bool = False) -> str:
        """Several layers give their outputs side by side."""
        weight, bias = self._joined(names)
        if not self._scales:
            return self("BiasGelu" if gelu else "Add", self("MatMul", states, weight), bias)
        if (scales := self._scales.get(names[0])) is not None:
            states, weight = self("Mul", states, 1 / scales), weight * scales[:, None]
        step = np.maximum(np.abs(weight).max(0), 1e-30) / WEIGHT_LEVELS
        levels = (weight / step).round().astype(np.int8)
        product = self("DynamicQuantizeMatMul", states, levels, step, "", bias)
        return self("Gelu", product) if gelu else product

    def attention(self, states: str, name: str, bias: str, heads: int) -> str:
        names = [f"{name}.{part}" for part in ("query", "key", "value")]
        if not self._scales:
            return self("Attention", states, *self._joined(names), "", "", bias, num_heads=heads)
        joined = self.linear(states, *names)
        self.nodes.append(self._onnx.helper.make_node("Split", [joined], names, axis=2))
        return self("MultiHeadAttention", *names, "", "", bias, num_heads=heads)

    def norm(self, first: str, second: str, name: str, epsilon: float) -> str:
        """The runtime's `SkipLayerNormalization` is slower than these two."""
        gain, bias = (self._state[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self("LayerNormalization", self("Add", first, second), gain, bias, epsilon=epsilon)


def convert(
    transformer: Any, markers: np.ndarray | None, int8: bool, folder: Path, is_packed: bool = True
) -> None:
    """The graph reads several windows laid end to end, and a token attends only within its own.

    It takes `ids`, `types`, `positions` (from 0) and `windows`, each (1, num_tokens). Markers have
    the ids after the vocabulary's. With `int8`, weights have a scale per output, and each linear
    layer's input has one scale and offset, after its largest channels are scaled down.
    Unless it `is_packed`, all tokens are one window, which needs no mask and is faster.
    """
    from onnx import TensorProto, helper, save

    config, epsilon = transformer.config, transformer.config.layer_norm_eps
    state = {name: values.numpy() for name, values in transformer.state_dict().items()}
    words, types, positions = (
        state[f"embeddings.{name}_embeddings.weight"] for name in ("word", "token_type", "position")
    )
    first = getattr(transformer.embeddings, "padding_idx", -1) + 1
    layers = [f"encoder.layer.{number}" for number in range(config.num_hidden_layers)]
    smoothed = (f"{layer}.{part}" for layer in layers for part in _SMOOTHED)
    scales = input_scales(transformer, smoothed) if int8 else {}
    with (folder / WEIGHTS).open("wb") as stream:
        op = _Writer(state, scales, stream)
        words = words if markers is None else np.concatenate([words, markers])
        types = types if len(types) > 1 else types.repeat(2, axis=0)
        typed = op("Add", op("Gather", words, "ids"), op("Gather", types, "types"))
        states = op.norm(typed, op("Gather", positions[first:], "positions"), "embeddings", epsilon)
        bias = ""
        if is_packed:
            rows, columns = (op("Unsqueeze", "windows", np.array([1, axis])) for axis in (3, 2))
            bias = op("Where", op("Equal", rows, columns), *np.array([[0], [-1e9]], np.float32))
        for layer in layers:
            heard = op.attention(
                states, f"{layer}.attention.self", bias, config.num_attention_heads
            )
            heard = op.linear(heard, f"{layer}.attention.output.dense")
            states = op.norm(heard, states, f"{layer}.attention.output", epsilon)
            wide = op.linear(states, f"{layer}.intermediate.dense", gelu=True)
            narrow = op.linear(wide, f"{layer}.output.dense")
            states = op.norm(narrow, states, f"{layer}.output", epsilon)
    taken = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("ids", "types", "positions", "windows")
    ]
    given = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", words.shape[1]])
    graph = helper.make_graph(op.nodes, "encoder", taken, [given], op.constants)
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    save(helper.make_model(graph, ir_version=9, opset_imports=operators), folder / ONNX_FILE)


def channel_scales(peaks: Tensor) -> Tensor:
    """SmoothQuant (Xiao et al. 2023), for the few channels that would use up the 8-bit range.

    s = max(1, sqrt(peak / the median peak)), and x W = (x / s) (s W).

    It is rounded to a power of two, so that a machine's last bits seldom change it.
    """
    ratios = (peaks / peaks.median().clamp(min=1e-6)).clamp(min=1)
    return 2 ** (ratios.log2() / 2).round()


@torch.no_grad()
def input_scales(transformer: Any, layers: Iterable[str]) -> dict[str, np.ndarray]:
    """Such channels show on nearly any text, so common tokens stand in for calibration data."""
    config, scales = transformer.config, {}

    def note(name: str, _: Any, inputs: tuple[Tensor]) -> None:
        scales[name] = channel_scales(inputs[0].abs().amax(dim=(0, 1))).numpy()

    # A vocabulary starts with its special tokens, its punctuation and its commonest words.
    length = min(_PROBE_LENGTH, config.max_position_embeddings // 2)
    ids = torch.randperm(_PROBE_WINDOWS * length, generator=torch.Generator().manual_seed(0))
    ids = ids.view(_PROBE_WINDOWS, length) % config.vocab_size
    ids[:, 0] = config.bos_token_id or 0
    hooks = [
        transformer.get_submodule(name).register_forward_pre_hook(partial(note, name))
        for name in layers
    ]
    transformer.eval()(ids, attention_mask=torch.ones_like(ids))
    for hook in hooks:
        hook.remove()
    return scales
