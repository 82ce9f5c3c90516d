"""An encoder's linear layers in 8-bit integers, for prediction on a CPU.

The kernels are ONNX Runtime's: torch's own, which torchao calls, are slower than float32 on
processors without VNNI. Only the layers are replaced, so this serves the architectures that
`conversion` cannot write.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# Without VNNI, two products are summed in 16 bits, which 255 * 63 * 2 still fits.
WEIGHT_LEVELS = 63
# torch's thread count is the whole process's, so callers take turns at lowering it.
_THREAD_COUNT = Lock()

_GRAPH = """
<ir_version: 9, opset_import: ["" : 17, "com.microsoft" : 1]>
linear (float[tokens, inputs] x) => (float[tokens, outputs] y) {
    low = ReduceMin <axes = [1]> (x)
    high = ReduceMax <axes = [1]> (x)
    range = Sub (high, low)
    width = Max (range, tiny)
    shifted = Sub (x, low)
    unit = Div (shifted, width)
    levels = QuantizeLinear (unit, step)
    product = com.microsoft.MatMulIntegerToFloat (levels, weight, step, weight_step)
    scaled = Mul (product, width)
    offset = Gemm (low, weight_sum, bias)
    y = Add (scaled, offset)
}
"""


class Int8Linear(nn.Module):
    """Weights have a scale per output, and inputs a scale and an offset per token.

        y = (round((x - min x) / s) s) W' + min x * sum W' + b,    s = (max x - min x) / 255

    where W' is W rounded to 127 levels. It runs on one thread.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().numpy().T
        step = np.maximum(np.abs(weight).max(0), 1e-30) / WEIGHT_LEVELS
        levels = (weight / step).round()
        bias = np.zeros_like(step) if linear.bias is None else linear.bias.detach().numpy()
        self._session = _session(
            weight=levels.astype(np.int8),
            weight_step=step,
            weight_sum=(levels * step).sum(0, keepdims=True),
            bias=bias,
            step=np.array(1 / 255, np.float32),
            tiny=np.array(1e-30, np.float32),
        )

    def forward(self, states: Tensor) -> Tensor:
        """Takes float32 states on the CPU, (..., inputs), and returns y, (..., outputs)."""
        (output,) = self._session.run(None, {"x": states.flatten(0, -2).contiguous().numpy()})
        return torch.from_numpy(output).unflatten(0, states.shape[:-1])


@cache
def runtime() -> Any:
    # Its official builds report their use to Microsoft, unless this is set before they start.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime as ort

    # One arena for all layers. By default each would keep its own.
    kind = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = ort.OrtMemoryInfo("Cpu", kind, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
    return ort


def _session(**constants: np.ndarray) -> Any:
    import onnx

    model, ort = onnx.parser.parse_model(_GRAPH), runtime()
    for name, values in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.use_env_allocators", "1")
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def quantize_linear_layers(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantize_linear_layers(child)


def encode_one_by_one(encode: Callable[..., Tensor], columns: Sequence[Tensor]) -> Tensor:
    """Each window alone and without its padding, on as many threads as torch has.

    Padding changes the last bit of a float, and rounding can turn that into a whole level. So
    scales per token are not enough to keep an answer from depending on its batch. The last of
    `columns` tells tokens from padding.
    """
    length = columns[-1].size(1)

    @torch.no_grad()
    def alone(row: int) -> Tensor:
        used = max(int(columns[-1][row].sum()), 1)
        states = encode(*(column[row : row + 1, :used] for column in columns))
        return nn.functional.pad(states, (0, 0, 0, length - used))

    with on_one_thread() as threads:
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        with pool:
            return torch.cat(list(pool.map(alone, range(len(columns[-1])))))


@contextmanager
def on_one_thread() -> Iterator[int]:
    """Keeps torch off the cores that the runtime is using. Gives the count that it had."""
    with _THREAD_COUNT:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield threads
        finally:
            torch.set_num_threads(threads)
