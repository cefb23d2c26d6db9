import hashlib
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.special import expit

import napari_curvseg as cs
from napari_curvseg.engine.edges.filters import normals
from napari_curvseg.engine.edges.network import ridge_direction
from napari_curvseg.engine.network import maps
from napari_curvseg.engine.network.planes import as_numbers, network_input
from napari_curvseg.engine.network.resampling import Resampling
from napari_curvseg.engine.network.runtime import Network, network
from napari_curvseg.engine.network.weights import LATEST, STEP, load_weights, packed_changes
from napari_curvseg.samples.tissue import epithelium

PLANES_IN = network_input(np.stack([epithelium((48, 64), 24, seed=seed)[0] for seed in range(2)])[None])
RELEASED = {"contours-1": "5b664b878aaf878f"}


@pytest.mark.parametrize("name", RELEASED)
def test_the_weights_of_a_name_never_change(name):
    arrays = load_weights(name).values()
    assert 2 * sum(array.size for array in arrays) < 3e6
    assert hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16] == RELEASED[name]


def assert_alike_but_for_rounding(in_bytes, expected):
    errors = abs(expit(in_bytes.logits[in_bytes(PLANES_IN)]) - expit(np.asarray(expected)))
    assert errors.mean() < 0.01 and np.percentile(errors, 99) < 0.08


def test_onnx_runtime_computes_what_jax_does():
    from napari_curvseg.tuning.teaching import logits

    assert_alike_but_for_rounding(network(LATEST, 0), logits(load_weights(LATEST), 0, as_numbers(PLANES_IN)))


def test_training_resumes_and_onnx_runtime_computes_what_it_trained(tmp_path):
    torch = pytest.importorskip("torch")
    from napari_curvseg.engine.network import layers
    from napari_curvseg.training.__main__ import train
    from napari_curvseg.training.model import Model

    for steps in (10, 20):
        train(tmp_path, steps, bfloat16=False)
    assert torch.load(tmp_path / "checkpoint.pt")[0] == 20
    weights = {name: array.astype(np.float32) for name, array in np.load(tmp_path / "weights.npz").items()}
    model = Model({name: torch.tensor(array) for name, array in weights.items()}, torch.tensor([3, 3]))
    planes = torch.tensor(as_numbers(PLANES_IN)).permute(0, 3, 1, 2)
    assert_alike_but_for_rounding(Network(weights, 3), layers.decode(model, layers.encode(model, planes)))


def test_segmenting_loads_no_training_framework():
    script = "import sys, numpy, napari_curvseg as cs; cs.segment(numpy.eye(40)); print(*sys.modules)"
    assert not {"jax", "torch"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


@pytest.mark.parametrize(("diameter", "scales", "rounding"), [(24, 1, 0), (12, 3, 1e-3), (34, 3, 1e-3)])
def test_blocks_leave_no_seams(monkeypatch, diameter, scales, rounding):
    image = epithelium((100, 600), diameter)[0]

    def energy():
        return cs.detect_edges(
            image, preset="bright-membranes", diameter=diameter, network_scales=scales
        ).energy

    whole = energy()
    monkeypatch.setattr(maps, "BLOCK", 128)
    np.testing.assert_allclose(energy(), whole, rtol=0, atol=rounding)


@pytest.mark.parametrize("factor", [0.4, 1, 1.19, 3.4])
def test_resampling_keeps_positions_and_tiles_share_its_pixels(factor):
    y, x = np.indices((150, 200), np.float32)
    ramp, whole = y + 2 * x, Resampling((150, 200), (0, 0), (factor, factor))
    there = whole.onto(ramp)
    np.testing.assert_allclose(whole.back(there)[12:-12, 12:-12], ramp[12:-12, 12:-12], atol=0.1)
    tile = Resampling((90, 100), (60, 100), (factor, factor))
    part = tile.onto(ramp[60:, 100:])
    np.testing.assert_allclose(part[19:, 19:], there[tile.start[0] + 19 :, tile.start[1] + 19 :], atol=1e-3)


@pytest.mark.parametrize(("ndim", "index"), [(2, 0), (2, 4), (2, 9), (3, 2), (3, 11)])
def test_a_ridge_gets_its_normal(ndim, index):
    across = np.tensordot(normals(ndim, 12)[index], np.indices((21,) * ndim) - 10, 1)
    found = ridge_direction(np.exp(-(across**2) / 8).astype(np.float32), (1,) * ndim, 12)
    assert found[(10,) * ndim] == index


def test_taught_weights_come_back_to_within_a_step_and_damage_is_named():
    rng = np.random.default_rng(0)
    taught = {name: array + rng.normal(0, 0.005, array.shape) for name, array in load_weights(LATEST).items()}
    text = packed_changes(LATEST, taught)
    assert all(
        abs(array - taught[name]).max() < 0.51 * STEP for name, array in load_weights(LATEST, text).items()
    )
    for damaged in (text[:-90], text[77:], "ü", "AAAA"):
        with pytest.raises(cs.CurvsegError, match="damaged"):
            cs.segment(np.eye(30), "nuclei", 12, taught=damaged)


def test_a_missing_wall_is_closed_by_a_smooth_line():
    y, x = np.indices((220, 220)) - 110
    u, v = y * np.cos(0.5) + x * np.sin(0.5), x * np.cos(0.5) - y * np.sin(0.5)
    across, along = (abs((t + 25) % 50 - 25) for t in (u, v))
    walls = np.maximum(np.exp(-(across**2) / 3) * (along < 13), np.exp(-(along**2) / 3))
    labels = cs.segment(
        walls + np.random.default_rng(0).normal(0, 0.03, y.shape), "bright-membranes", 56
    ).labels
    border = ndi.maximum_filter(labels, 2) != ndi.minimum_filter(labels, 2)
    in_gaps = border & (along > 13) & (np.hypot(y, x) < 80)
    assert in_gaps.sum() > 150 and np.percentile(across[in_gaps], 95) < 2.5
