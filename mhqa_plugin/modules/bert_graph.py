"""Writes a transformer of BERT's family as one ONNX graph, in ONNX Runtime's fused operators."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from mhqa_plugin.modules.int8 import WEIGHT_LEVELS

GRAPH, WEIGHTS = "encoder.onnx", "encoder.bin"
_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_FUSED = ("BiasGelu", "DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention")
# Weights start at a page's edge, so that they can be mapped.
_PAGE = 4096


def can_write(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    is_plain = config.model_type in _FAMILY and not config.is_decoder
    return is_plain and absolute and config.hidden_act == "gelu"


class _Writer:
    def __init__(self, state: dict[str, np.ndarray], int8: bool, stream: BinaryIO) -> None:
        import onnx

        self._onnx, self._state, self._int8, self._stream = onnx, state, int8, stream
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

    def linear(self, states: str, name: str, gelu: bool = False) -> str:
        weight, bias = self._state[f"{name}.weight"].T, self._state[f"{name}.bias"]
        if not self._int8:
            return self("BiasGelu" if gelu else "Add", self("MatMul", states, weight), bias)
        step = np.maximum(np.abs(weight).max(0), 1e-30) / WEIGHT_LEVELS
        levels = (weight / step).round().astype(np.int8)
        product = self("DynamicQuantizeMatMul", states, levels, step, "", bias)
        return self("Gelu", product) if gelu else product

    def norm(self, first: str, second: str, name: str, epsilon: float) -> str:
        """The runtime's `SkipLayerNormalization` is slower than these two."""
        gain, bias = (self._state[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self("LayerNormalization", self("Add", first, second), gain, bias, epsilon=epsilon)


def write_graph(transformer: Any, markers: np.ndarray | None, int8: bool, folder: Path) -> None:
    """The graph reads several windows laid end to end, and a token attends only within its own.

    It takes `ids`, `types`, `positions` (from 0) and `windows`, each (1, num_tokens). Markers have
    the ids after the vocabulary's. With `int8`, weights have a scale per output, and each linear
    layer's input has one scale and offset.
    """
    from onnx import TensorProto, helper, save

    config, epsilon = transformer.config, transformer.config.layer_norm_eps
    state = {name: values.numpy() for name, values in transformer.state_dict().items()}
    words, types, positions = (
        state[f"embeddings.{name}_embeddings.weight"] for name in ("word", "token_type", "position")
    )
    first = getattr(transformer.embeddings, "padding_idx", -1) + 1
    with (folder / WEIGHTS).open("wb") as stream:
        op = _Writer(state, int8, stream)
        words = words if markers is None else np.concatenate([words, markers])
        types = types if len(types) > 1 else types.repeat(2, axis=0)
        typed = op("Add", op("Gather", words, "ids"), op("Gather", types, "types"))
        states = op.norm(typed, op("Gather", positions[first:], "positions"), "embeddings", epsilon)
        rows, columns = (op("Unsqueeze", "windows", np.array([1, axis])) for axis in (3, 2))
        bias = op("Where", op("Equal", rows, columns), *np.array([[0], [-1e9]], np.float32))
        for layer in (f"encoder.layer.{number}" for number in range(config.num_hidden_layers)):
            parts = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
            inputs = [*(op.linear(states, part) for part in parts), "", "", bias]
            heard = op("MultiHeadAttention", *inputs, num_heads=config.num_attention_heads)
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
    save(helper.make_model(graph, ir_version=9, opset_imports=operators), folder / GRAPH)
