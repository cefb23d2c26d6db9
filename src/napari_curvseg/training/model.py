"""The network in PyTorch, and its losses.

On a CPU with bfloat16 a step takes a third of JAX's time, which is worth its size for a run of hours.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from napari_curvseg.engine.arrays import Floats, Ints
from napari_curvseg.engine.network import layers
from napari_curvseg.engine.network.layers import CEILING, MAPS, UNKNOWN
from napari_curvseg.training.lessons import MAP_WEIGHTS

Parameters = dict[str, Tensor]

START, SMALL_START = 0.8, 0.2  # scale the first weights; small are the outputs and the residual branches


@dataclass
class Model:
    """A `layers.Builder` of tensors, which makes the parameters that it lacks."""

    parameters: Parameters
    kinds: Tensor

    def _convolved(self, name: str, x: Tensor, channels: int, side: int, stride: int, small: bool) -> Tensor:
        own = self.parameters
        if f"{name}.kernel" not in own:
            inputs = side * side * x.shape[1]
            own[f"{name}.kernel"] = torch.randn(inputs, channels) * (2 / inputs) ** 0.5
            own[f"{name}.kernel"] *= SMALL_START if small else START
            own[f"{name}.bias"], own[f"{name}.kinds"] = (
                torch.zeros(channels),
                torch.zeros(UNKNOWN + 1, 2, channels),
            )
        kernel = own[f"{name}.kernel"].to(x.dtype).T.contiguous().view(channels, side, side, -1)
        y = functional.conv2d(x, kernel.permute(0, 3, 1, 2), None, stride, (side - stride) // 2)
        gain, offset = own[f"{name}.kinds"][self.kinds].unbind(1)
        offset, gain = (v.to(x.dtype)[..., None, None] for v in (own[f"{name}.bias"] + offset, 1 + gain))
        return torch.addcmul(offset, y, gain)

    def conv(
        self, name: str, x: Tensor, channels: int, side: int = 3, stride: int = 1, plus: Tensor | None = None
    ) -> Tensor:
        y = self._convolved(name, x, channels, side, stride, small=plus is not None and side > 1)
        return functional.hardtanh(y if plus is None else y + plus, 0, CEILING)

    def linear(self, name: str, x: Tensor, channels: int, limit: float = CEILING) -> Tensor:
        """The maps are not cut off, or one that is sure and wrong would learn nothing."""
        y = self._convolved(name, x, channels, 1, 1, small=not name.startswith("up"))
        return y if name == "maps" else functional.hardtanh(y, -limit, limit)

    def doubled(self, x: Tensor) -> Tensor:
        return functional.interpolate(x, scale_factor=2)

    def unfolded(self, x: Tensor) -> Tensor:
        """The channels come last."""
        count, _, height, width = x.shape
        squares = x.permute(0, 2, 3, 1).reshape(count, height, width, 2, 2, -1)
        return squares.transpose(2, 3).reshape(count, 2 * height, 2 * width, -1)


def first_parameters() -> Parameters:
    model = Model({}, torch.zeros(1, dtype=torch.long))
    features = layers.encode(model, torch.zeros(1, layers.PLANES, layers.STRIDE, layers.STRIDE))
    layers.decode(model, features)
    layers.survey(model, features)
    return {name: value.requires_grad_() for name, value in model.parameters.items()}


def _tensor(planes: Floats, precision: torch.dtype) -> Tensor:
    return torch.from_numpy(planes).to(precision).contiguous().permute(0, 3, 1, 2)


def contour_loss(
    parameters: Parameters, planes: Floats, kinds: Ints, targets: Floats, precision: torch.dtype
) -> Tensor:
    """The value is the squared error. The gradient is the cross-entropy's, without its slow logarithms."""
    model = Model(parameters, torch.from_numpy(kinds))
    found = layers.decode(model, layers.encode(model, _tensor(planes, precision))).float()
    truth, counts = (part.float() for part in torch.from_numpy(targets).chunk(2, -1))
    fixed = found.detach()
    errors = fixed.sigmoid() - truth
    errors[..., MAPS.size] = (fixed[..., MAPS.size] - truth[..., MAPS.size]).clip(-1, 1)
    return (errors * counts * torch.tensor(MAP_WEIGHTS) * (errors + found - fixed)).mean() * len(MAPS)


def survey_loss(parameters: Parameters, planes: Floats, answers: Floats, precision: torch.dtype) -> Tensor:
    """The cross-entropy of the kinds and of the sizes."""
    model = Model(parameters, torch.from_numpy(np.full(len(planes), UNKNOWN)))
    found = layers.survey(model, layers.encode(model, _tensor(planes, precision))).float().flatten(2)
    pooled = (found[:, :1].softmax(2) * found[:, 1:]).sum(2)
    logs = [part.log_softmax(1) for part in pooled.tensor_split([UNKNOWN + 1], 1)]
    return -(torch.from_numpy(answers) * torch.cat(logs, 1)).sum(1).mean()
