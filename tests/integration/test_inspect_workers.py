"""A proof on boxes gives one answer, whoever bounds the boxes."""

import pytest
from distributed import LocalCluster
from region_cases import sawtooth_product

from depthwidth import inspect
from depthwidth.inspection import search


@pytest.fixture
def prove(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "_WORK_WORTH_A_POOL", 0)
    # Only a round of several batches goes to local workers.
    monkeypatch.setattr(search, "_SMALLEST_ROUND", 10_000)

    def run(**machines):
        box, path = {"x": (-1, 1), "y": (-1, 1)}, tmp_path / "a.onnx"
        found = inspect(
            sawtooth_product(5), box, "x*y", certify=path, max_work=20_001, floors=False, **machines
        )
        assert found.search.boxes == 20_001
        return found.summary(), path.read_bytes()

    return run


def test_workers_and_a_cluster_give_the_same_file(prove):
    alone = prove(workers=1)
    assert prove(workers=2) == alone
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as dask:
        assert prove(scheduler=dask.scheduler_address) == alone
