"""Progress, cancelling and clusters."""

import threading

import dask.array as da
import numpy as np
import psutil
import pytest
import zarr
from distributed import Client, LocalCluster, Status

import napari_curvseg as cs
from napari_curvseg.engine import stages
from napari_curvseg.samples.tissue import epithelium

IMAGE = epithelium((300, 400), 14)[0]


def segment(image, **options):
    return cs.segment(image, "bright-membranes", 14, tile=64, **options)


def test_progress_rises_to_1_in_the_callers_thread():
    heard = []
    segment(IMAGE[:128], progress=lambda done, name: heard.append((done, name, threading.current_thread())))
    shares, names, threads = zip(*heard, strict=True)
    assert list(shares) == sorted(shares) and shares[-1] == 1 and len(set(shares)) > 14
    assert "Segmenting tiles" in names and set(threads) == {threading.current_thread()}


def test_cancelling_stops_the_tiles_in_hand_and_starts_no_more(monkeypatch):
    started, release, outcomes, detect = threading.Event(), threading.Event(), [], stages.detect_edges

    def held(*given):
        started.set()
        release.wait(30)
        outcomes.append("cancelled")
        detect(*given)
        outcomes.append("finished")

    def cancel(done, name):
        if started.is_set():
            raise cs.Cancelled

    monkeypatch.setattr(stages, "detect_edges", held)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with pytest.raises(cs.Cancelled):
        segment(IMAGE, progress=cancel)
    release.set()
    for thread in threading.enumerate():
        if thread.name.startswith("curvseg-tile"):
            thread.join(30)
    assert outcomes in (["cancelled"], ["cancelled"] * 2)


def test_an_error_in_a_tile_reaches_the_caller():
    seeds = np.zeros(IMAGE.shape, int)
    seeds[0, 200] = -1
    with pytest.raises(cs.CurvsegError, match="seeds must be a label image"):
        segment(IMAGE, seeds=seeds)


def test_a_cluster_gives_the_local_result_also_when_it_loses_a_worker(tmp_path, monkeypatch):
    stored = zarr.create_array(tmp_path / "image.zarr", data=IMAGE[:192, :256], chunks=(100, 100))
    expected = segment(stored).labels.compute()
    monkeypatch.setattr(stages, "detect_edges", None)  # only the workers, in their own processes, can segment
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        "local_directory": str(tmp_path),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        np.testing.assert_array_equal(segment(stored).labels.compute(), expected)
        in_tasks = client.map(
            lambda image: cs.segment(image, "bright-membranes", 14, tile=64).count,
            [IMAGE[:99, :128], IMAGE[:98, :128]],
        )
        assert min(task.result(120) for task in in_tasks) > 32
        lost = []

        def lose_a_worker(done, name):
            if done > 0.4 and not lost:
                lost.append(cluster.workers[0].process.process)
                cluster.workers[0].status = Status.closing_gracefully  # so that its nanny starts no other
                psutil.Process(lost[0].pid).kill()

        labels = segment(da.from_zarr(stored), progress=lose_a_worker).labels
        np.testing.assert_array_equal(labels.compute(), expected)
        assert lost[0].exitcode not in (None, 0)
