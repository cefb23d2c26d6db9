"""A packed array must read as the plain one does."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_curvseg.stacks.packed import pack

ARRAY = np.random.default_rng(0).integers(0, 9, (7, 20, 23), np.int32)
parts = st.builds(slice, st.integers(0, 25), st.none() | st.integers(0, 25), st.none() | st.integers(1, 9))


@given(st.lists(parts, max_size=3), st.tuples(*[st.integers(3, 24)] * 3))
@settings(derandomize=True, deadline=None, database=None)
def test_any_window_of_any_chunks(window, size):
    np.testing.assert_array_equal(pack(ARRAY, size)[tuple(window)], ARRAY[tuple(window)], strict=True)
