"""Runs the network in ONNX Runtime, in whole numbers, on one thread for each call.

Features are bytes with their channels last. That is three times as fast as floats.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network import layers, planes
from napari_curvseg.engine.network.planes import Bytes
from napari_curvseg.engine.network.weights import Weights, load_weights

OPSETS, IR_VERSION = {"": 17, "com.microsoft": 1}, 8
LARGEST_WEIGHT = 63  # with more, the sum of two products overflows on processors without VNNI


class _Features(NamedTuple):
    """A tensor of bytes, each of which stands for `step` times its difference from `zero`."""

    name: str
    channels: int
    step: float
    zero: int


class _Graph:
    """A `layers.Builder` of ONNX nodes, with one kind's gains and offsets folded into the kernels."""

    def __init__(self, weights: Weights, kind: int) -> None:
        self.weights, self.kind = weights, kind
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def _node(self, operation: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operation, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, values: Any, dtype: str) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def _meaning(self, x: _Features) -> tuple[str, str]:
        return self._constant(x.step, "f4"), self._constant(x.zero, "u1")

    def _convolved(self, name: str, x: _Features, side: int, stride: int, y: _Features) -> _Features:
        gain, offset = self.weights[f"{name}.kinds"][self.kind]
        kernel = self.weights[f"{name}.kernel"] * (1 + gain)
        steps = np.maximum(abs(kernel).max(0), 1e-4) / LARGEST_WEIGHT
        inputs = (
            x.name,
            *self._meaning(x),
            self._constant(
                np.rint(kernel / steps).reshape(side, side, -1, y.channels).transpose(3, 2, 0, 1), "i1"
            ),
            self._constant(steps, "f4"),
            self._constant(0, "i1"),
            *self._meaning(y),
            self._constant(np.rint((self.weights[f"{name}.bias"] + offset) / (x.step * steps)), "i4"),
        )
        window = {"strides": [stride] * 2, "pads": [(side - stride) // 2] * 4}
        return y._replace(
            name=self._node("QLinearConv", *inputs, domain="com.microsoft", channels_last=1, **window)
        )

    def conv(
        self,
        name: str,
        x: _Features,
        channels: int,
        side: int = 3,
        stride: int = 1,
        plus: _Features | None = None,
    ) -> _Features:
        """The range of the bytes does the cutting off."""
        y = _Features("", channels, layers.CEILING / 255, 0)
        if plus is None:
            return self._convolved(name, x, side, stride, y)
        branch = self._convolved(name, x, side, stride, _signed(channels, layers.CEILING))
        inputs = branch.name, *self._meaning(branch), plus.name, *self._meaning(plus), *self._meaning(y)
        return y._replace(name=self._node("QLinearAdd", *inputs, domain="com.microsoft"))

    def linear(self, name: str, x: _Features, channels: int, limit: float = layers.CEILING) -> _Features:
        return self._convolved(name, x, 1, 1, _signed(channels, limit))

    def _reshaped(self, name: str, *shape: int) -> str:
        """A length of 0 stays as it is."""
        return self._node("Reshape", name, self._constant(shape, "i8"))

    def _as_picture(self, rows: str, x: _Features) -> _Features:
        """From the two rows that each of `x`'s has become."""
        factors = self._constant([1, 2, 2, 0], "i8"), self._constant([0, 0, 0, x.channels], "i8")
        shape = self._node("Add", self._node("Mul", self._node("Shape", x.name), factors[0]), factors[1])
        return x._replace(name=self._node("Reshape", rows, shape))

    def doubled(self, x: _Features) -> _Features:
        rows = self._reshaped(self._node("Concat", x.name, x.name, axis=3), 0, 0, -1)
        return self._as_picture(self._node("Concat", rows, rows, axis=2), x)

    def unfolded(self, x: _Features) -> _Features:
        rows = self._node("Transpose", self._reshaped(x.name, 0, 0, 0, 2, -1), perm=[0, 1, 3, 2, 4])
        return self._as_picture(rows, x._replace(channels=x.channels // 4))


def _signed(channels: int, limit: float) -> _Features:
    return _Features("", channels, limit / 128, 128)


class Network:
    """The network for one kind of image, or for `UNKNOWN` its survey. Its bytes stand for `logits`."""

    def __init__(self, weights: Weights, kind: int) -> None:
        graph = _Graph(weights, kind)
        head = layers.survey if kind == layers.UNKNOWN else layers.decode
        last = head(graph, layers.encode(graph, _Features("planes", layers.PLANES, planes.STEP, planes.ZERO)))
        given = helper.make_tensor_value_info("planes", TensorProto.UINT8, ["count", "y", "x", layers.PLANES])
        found = helper.make_tensor_value_info(last.name, TensorProto.UINT8, None)
        model = helper.make_model(
            helper.make_graph(graph.nodes, "contours", [given], [found], graph.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_mem_pattern = 1, False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self.logits: Floats = (np.arange(256, dtype=np.float32) - last.zero) * last.step

    def __call__(self, stack: Bytes, turns: int = 0) -> Bytes:
        """The outputs for a stack of inputs of any size, with their channels last.

        The network errs differently after some quarter `turns`, which are undone again.
        """
        height, width = stack.shape[1:3]
        pixels = stack.view(np.uint64)  # whole pixels are moved far faster than their bytes
        padding = [(0, 0), (0, -height % layers.STRIDE), (0, -width % layers.STRIDE), (0, 0)]
        if np.any(padding):
            pixels = np.pad(pixels, padding, "symmetric")
        turned = np.ascontiguousarray(np.rot90(pixels, turns, (1, 2)))
        (found,) = self._session.run(None, {"planes": turned.view(np.uint8)})
        return np.asarray(np.rot90(found, -turns, (1, 2))[:, :height, :width])


@lru_cache(12)
def network(weights: str, kind: int, taught: str = "") -> Network:
    """The network with the weights that a recipe names."""
    return Network(load_weights(weights, taught), kind)
