import importlib.util
import sys

import numba
import numpy as np

SOURCE = """
from napari_curvseg.engine.compiling import kernel

@kernel
def second(values):
    return values[1]
"""


def test_a_kernel_is_kept_on_disk_and_files_that_a_race_swapped_are_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (source := tmp_path / "kernels.py").write_text(SOURCE)

    def hits_of_a_new_process():
        spec = importlib.util.spec_from_file_location("kernels", source)
        monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.second(np.arange(6.0)) == 1 and module.second(np.arange(6.0)[::2]) == 2
        return module.second.stats.cache_hits.total()

    assert [hits_of_a_new_process() for _ in range(2)] == [0, 2]
    first, second = tmp_path.rglob("*.nbc")
    kept = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(kept)
    assert [hits_of_a_new_process() for _ in range(2)] == [0, 2]
