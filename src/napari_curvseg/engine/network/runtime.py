"""Runs the network in ONNX Runtime, on one thread for each call."""

from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from napari_curvseg.engine.arrays import Floats
from napari_curvseg.engine.network import layers
from napari_curvseg.engine.network.weights import Weights, load_weights

OPSET, IR_VERSION = 17, 8


class _Graph:
    """A `layers.Builder` of ONNX nodes, with one kind's gains and offsets folded into the kernels."""

    def __init__(self, weights: Weights, kind: int) -> None:
        self.weights, self.kind = weights, kind
        self.nodes: list[Any] = []

    def _node(self, operation: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operation, inputs, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        return self._node("Constant", value=numpy_helper.from_array(np.asarray(values, np.float32)))

    def conv(
        self, name: str, x: str, channels: int, side: int = 3, stride: int = 1, plus: str | None = None
    ) -> str:
        gain, offset = self.weights[f"{name}.kinds"][self.kind]
        kernel = (self.weights[f"{name}.kernel"] * (1 + gain)).reshape(side, side, -1, channels)
        constants = map(self._constant, (kernel.transpose(3, 2, 0, 1), self.weights[f"{name}.bias"] + offset))
        y = self._node("Conv", x, *constants, strides=[stride] * 2, pads=[(side - stride) // 2] * 4)
        return y if plus is None else self._node("Add", y, plus)

    def relu(self, x: str) -> str:
        return self._node("Relu", x)

    def doubled(self, x: str) -> str:
        scales = self._constant([1, 1, 2, 2])
        return self._node(
            "Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )

    def unfolded(self, x: str) -> str:
        return self._node("DepthToSpace", x, blocksize=2)


class Network:
    """The network for one kind of image, or for `UNKNOWN` its survey."""

    def __init__(self, weights: Weights, kind: int) -> None:
        graph = _Graph(weights, kind)
        head = layers.survey if kind == layers.UNKNOWN else layers.decode
        last = head(graph, layers.encode(graph, "planes"))
        given = helper.make_tensor_value_info("planes", TensorProto.FLOAT, ["count", layers.PLANES, "y", "x"])
        found = helper.make_tensor_value_info(last, TensorProto.FLOAT, None)
        model = helper.make_model(
            helper.make_graph(graph.nodes, "contours", [given], [found]),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_mem_pattern = 1, False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def __call__(self, planes: Floats, turns: int = 0) -> Floats:
        """The outputs for a stack of inputs of any size, with their channels second.

        The network errs differently after some quarter `turns`, which are undone again.
        """
        height, width = planes.shape[2:]
        padding = [(0, 0), (0, 0), (0, -height % layers.STRIDE), (0, -width % layers.STRIDE)]
        turned = np.ascontiguousarray(np.rot90(np.pad(planes, padding, "symmetric"), turns, (2, 3)))
        (found,) = self._session.run(None, {"planes": turned})
        return np.asarray(np.rot90(found, -turns, (2, 3))[:, :, :height, :width])


@lru_cache(12)
def network(weights: str, kind: int, taught: str = "") -> Network:
    """The network with the weights that a recipe names."""
    return Network(load_weights(weights, taught), kind)
