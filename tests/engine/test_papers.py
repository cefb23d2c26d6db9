"""The two papers' presets as users meet them, and their cuts."""

import os
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from agreement import same_segments
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from skimage import data
from skimage.measure import label

import napari_curvseg as cs
from napari_curvseg.engine.cut import kway
from napari_curvseg.engine.cut.recursive import cut_sequence
from napari_curvseg.engine.cut.split import best_split
from napari_curvseg.engine.inspection import affinity_field, pictures
from napari_curvseg.samples.figures import patch_and_texture
from napari_curvseg.samples.tissue import epithelium

both = pytest.mark.parametrize("preset", ["leung-malik", "yu"])
PHOTO = data.camera()[60:380:4, 120:440:4].astype(float)
QUARTERS = np.kron([[1, 2], [3, 4]], np.ones((30, 34), int))


def assert_valid(labels):
    np.testing.assert_array_equal(labels, label(labels, connectivity=1))


@both
@pytest.mark.parametrize(
    "image", [np.full((150, 330), 7), np.ones((1, 1)), np.full((9, 9), np.nan), np.full((1, 40, 3), 0.5)]
)
def test_a_blank_image_gives_at_most_one_region(preset, image):
    assert cs.segment(image, preset, axes="YXC"[: image.ndim]).labels.max() == np.isfinite(image).any()


@both
@settings(max_examples=20)
@given(
    hnp.arrays(hnp.floating_dtypes() | hnp.integer_dtypes(), hnp.array_shapes(min_dims=2, max_dims=2)),
    st.none() | st.floats(3, 900),
    st.none() | st.integers(1, 80),
    st.sampled_from(["fragments", "pixels"]),
)
def test_any_small_array_gets_valid_labels(preset, image, diameter, n_segments, nodes):
    labels = cs.segment(image, preset, diameter, n_segments=n_segments, nodes=nodes).labels
    assert_valid(labels)
    np.testing.assert_array_equal(labels > 0, np.isfinite(image))


@both
@pytest.mark.parametrize("k", [1, 5, 20, 100, 10**6])
def test_n_segments_gives_so_many_connected_segments_or_all_that_exist(preset, k):
    result = cs.segment(PHOTO, preset, n_segments=k)
    assert result.labels.max() == min(k, result.affinity.n_nodes)
    assert_valid(result.labels)


@both
def test_a_mask_in_pieces_hides_what_is_outside_it(preset):
    mask = np.ones(PHOTO.shape, bool)
    mask[:, 30:33] = mask[50:, 50:] = False
    mask[70, 70] = True
    labels = cs.segment(PHOTO, preset, mask=mask, n_segments=7).labels
    assert_valid(labels)
    assert labels.max() == 7
    np.testing.assert_array_equal(labels > 0, mask)
    other = cs.segment(np.where(mask, PHOTO, np.nan), preset, n_segments=7).labels
    np.testing.assert_array_equal(labels, other)


@both
@pytest.mark.parametrize("n_segments", [None, 4])
def test_seeds_join_and_part(preset, n_segments):
    seeds = np.zeros(QUARTERS.shape, int)
    seeds[10, 20:50], seeds[45, 8], seeds[45, 25] = 1, 2, 3
    labels = cs.segment(QUARTERS, preset, seeds=seeds, n_segments=n_segments).labels
    assert len(set(labels[seeds == 1])) == 1
    assert len({labels[10, 20], labels[45, 8], labels[45, 25]}) == 3


@both
def test_a_drawn_wall_is_a_boundary(preset):
    walls = np.zeros((60, 70), bool)
    walls[:, 15] = True
    labels = cs.segment(np.zeros(walls.shape), preset, walls=walls, n_segments=2).labels
    assert same_segments(labels[:, np.r_[:14, 17:70]], np.tile([1] * 14 + [2] * 53, (60, 1)))


@both
@pytest.mark.parametrize("diameter", [None, 20, 300])
def test_plain_regions_are_found_whatever_the_diameter(preset, diameter):
    truth = np.kron(QUARTERS, np.ones((2, 2), int))
    result = cs.segment(truth, preset, diameter, n_segments=4)
    assert np.mean(result.labels == truth) > 0.97
    assert result.recipe.diameter == (diameter or 100)


@both
def test_a_boundary_map_stands_in_for_the_filters(preset):
    lines = np.pad(np.zeros((30, 30)), 2, constant_values=1)
    labels = cs.segment(np.pad(lines, 15), preset, boundary="map", n_segments=2).labels
    assert np.all(labels[19:45, 19:45] == 2)
    assert np.all(labels[:13] == 1)


@both
def test_volumes_and_huge_frames_are_refused_and_planes_are_not(preset):
    stack = np.stack([QUARTERS] * 2)
    with pytest.raises(cs.CurvsegError, match="plane by plane"):
        cs.segment(stack, preset, axes="ZYX")
    with pytest.raises(cs.CurvsegError, match="at most"):
        cs.segment(np.broadcast_to(np.uint8(0), (30000, 30000)), preset)
    assert cs.segment(stack, preset, axes="ZYX", z="planes", n_segments=4).labels.max() == 8
    assert not cs.Recipe(preset=preset).demands.tiles


def test_recursion_stops_by_count_and_by_value_and_is_the_hierarchy():
    affinity = cs.segment(PHOTO, "leung-malik").affinity
    cuts = cut_sequence(affinity, affinity.recipe.replace(most_cuts=6))
    worst = max(value for _, _, value, _ in cuts)
    fewer = cut_sequence(affinity, affinity.recipe.replace(worst_cut=0.999 * worst))
    assert len(fewer) < len(cuts) == 6
    hierarchy, table = cs.cut(affinity).hierarchy, np.ones(affinity.n_nodes + 1, int)
    for k, (nodes, side, _, _) in enumerate(cuts, 2):
        table[nodes[side]] = k
        assert same_segments(hierarchy.labels(n_segments=k), table[affinity.nodes])


def test_discretisation_undoes_any_rotation():
    random = np.random.default_rng(0)
    classes, rotation = random.integers(0, 5, 200), np.linalg.qr(random.normal(size=(5, 5)))[0]
    rows = (np.eye(5)[classes] + random.normal(0, 0.1, (200, 5))) * random.uniform(1, 9, (200, 1))
    rows[0] *= 1e-17  # the background's
    assert same_segments(1 + kway.discretise(rows @ rotation, np.ones(200))[1:], 1 + classes[1:])


def test_a_k_way_cut_has_k_segments_of_its_own():
    found = cs.segment(patch_and_texture()[0], "yu", most_segments=12).frames[0]
    assert [kway.k_way(found.affinity, found.spectrum, k).max() for k in range(1, 13)] == [*range(1, 13)]


def test_the_boundary_map_sums_the_direct_cuts_and_can_rule_the_hierarchy():
    affinity = cs.segment(PHOTO, "yu").affinity
    tables = [cs.cut(affinity, n_segments=k, most_segments=5).table for k in range(2, 6)]
    found = cs.cut(affinity, most_segments=5, vote_weight=1000)
    first, second = affinity.borders.pairs.T
    np.testing.assert_allclose(found.votes, np.mean([table[first] != table[second] for table in tables], 0))
    cells = label(1 + np.unique(tables, axis=1, return_inverse=True)[1][affinity.nodes], connectivity=1)
    assert same_segments(found.hierarchy.labels(n_segments=cells.max()), cells)


def real_crops():
    yield from (data.camera()[100:148, 190:238], data.coins()[100:148, 130:178], data.page()[20:68, 30:78])
    if folder := os.environ.get("CURVSEG_DATA"):
        for path in sorted(Path(folder, "bsds500").glob("*.jpg"))[::12]:
            yield iio.imread(path)[130:178, 130:178]


def value_ratios(preset, **parameters):
    """For each crop, the first cut's value on fragments over that on pixels."""
    for crop in real_crops():
        edges = cs.detect_edges(crop, preset=preset, axes="YXC"[: crop.ndim], **parameters)
        graphs = [cs.build_affinity(edges, nodes=nodes).weights for nodes in ("fragments", "pixels")]
        assert graphs[0].shape[0] < graphs[1].shape[0] / 5
        coarse, exact = (best_split(graph[1:, 1:]).value for graph in graphs)
        yield coarse / exact


def test_on_contours_fragments_cut_within_a_tenth_of_the_value_that_pixels_reach():
    assert max(value_ratios("yu")) <= 1.1
    assert max(value_ratios("leung-malik", intensity_weight=0, colour_weight=0)) <= 1.1


def test_with_intensity_and_colour_they_do_so_on_most_crops():
    """On the others, pixels follow a line of equal brightness or hue through the fragments."""
    assert np.median([*value_ratios("leung-malik")]) <= 1.1


@pytest.mark.parametrize("method", ["spectral", "recursive", "k-way"])
def test_each_cut_takes_the_graph_of_a_preset_for_cells(method):
    image, truth = epithelium((70, 70), 28, broken=0)
    count = int(truth.max())
    labels = cs.segment(
        image, "bright-membranes", 28, cut_method=method, contour_weight=6, n_segments=count
    ).labels
    assert_valid(labels)
    assert sum(np.bincount(truth[labels == i]).max() for i in range(1, count + 1)) > 0.8 * truth.size


@pytest.mark.parametrize(
    ("preset", "names"),
    [
        ("leung-malik", {"energy", "completed energy", "eigenvectors", "boundary map"}),
        ("yu", {"edges by scale", "external scale", "interior-friend votes", "k-way boundaries"}),
    ],
)
def test_each_stage_draws_what_the_paper_pictures(preset, names):
    result = cs.segment(PHOTO, preset)
    drawn = pictures(result.edges) | pictures(result.affinity) | pictures(result.frames[0])
    assert names <= set(drawn)
    for draw in drawn.values():
        picture = draw()
        assert (picture.shape[-2:], picture.dtype) == (PHOTO.shape, np.float32)
        assert np.ptp(picture) > 0


@both
@pytest.mark.parametrize("pixel", [(0, 0), (13, 20), (29, 3)])
def test_a_pixels_field_is_its_row_of_the_pixel_matrix(preset, pixel):
    affinity = cs.segment(PHOTO[:30, 20:52], preset, nodes="pixels").affinity
    row = affinity.weights[[affinity.nodes[pixel]]].toarray()[0, affinity.nodes]
    row[pixel] = 0
    np.testing.assert_allclose(affinity_field(affinity, pixel), row / row.max(), atol=1e-6)
    with pytest.raises(cs.CurvsegError, match="outside"):
        affinity_field(affinity, (30, 0))


@both
def test_progress_rises_and_a_run_can_be_cancelled(preset):
    seen = []
    cs.segment(PHOTO, preset, progress=lambda done, name: seen.append(done))
    assert np.diff(seen).min() >= 0

    def cancel(done, name):
        if done > 0.85:
            raise cs.Cancelled

    with pytest.raises(cs.Cancelled):
        cs.segment(PHOTO, preset, progress=cancel)
