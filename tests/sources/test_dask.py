import os
import signal

import dask.dataframe as dd
import numpy as np
import pytest
from agreement import MODELS, assert_same_fit, sales
from distributed import Client, LocalCluster

import comoment as cm

FRAME = sales()
CUTS = [0, 0, 1, 2, 90, 150, 150, 200, 330, 400, 500, 599, 600, 600]  # with empty and one-row partitions


@pytest.fixture(scope="module")
def client():
    cm.regress(FRAME, **MODELS[-1])  # so that the workers find the kernels compiled
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **local, **quiet) as cluster,
        Client(cluster) as client,
    ):
        yield client


def partitioned(frame):
    return dd.from_map(lambda a, b: frame.iloc[a:b], CUTS[:-1], CUTS[1:], meta=frame.iloc[:0])


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_cluster_gives_the_fit_in_memory(client, model):
    assert_same_fit(partitioned(FRAME), FRAME, model)


def test_no_cluster_is_needed():
    assert_same_fit(dd.from_pandas(FRAME, npartitions=1), FRAME, MODELS[0])


@pytest.mark.parametrize("formula", ["y ~ shop", "y ~ C(shop)"])
def test_categories_found_by_each_partition_are_sorted(client, formula):
    assert_same_fit(partitioned(FRAME).astype({"shop": "category"}), FRAME, {"formula": formula})


def test_a_declared_order_is_kept(client):
    frame = FRAME.assign(shop=FRAME.shop.astype("category").cat.reorder_categories(["mall", "web", "kiosk"]))
    assert cm.regress(partitioned(frame), "y ~ shop").terms == ["Intercept", "shop[web]", "shop[kiosk]"]


def test_a_refusal_on_a_worker_names_the_partition_and_row(client):
    frame = FRAME.copy()
    frame.loc[92, "y"] = np.inf
    with pytest.raises(cm.ComomentError, match='Partition 4 of the Dask frame, data row 3: "y" is infinite'):
        cm.moments(partitioned(frame), ["y"])


def test_rows_are_never_summarized_in_this_process(client, monkeypatch):
    expected = cm.moments(FRAME, ["x", "y"])
    monkeypatch.setattr("comoment._design.scan.summarize", None)
    np.testing.assert_allclose(cm.moments(partitioned(FRAME), ["x", "y"]).cov(), expected.cov(), rtol=1e-14)


def test_a_worker_killed_in_mid_job_changes_nothing(client, tmp_path):
    mark, driver = tmp_path / "killed", os.getpid()

    def fatal(partition):
        if 330 in partition.index and os.getpid() != driver and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    assert_same_fit(partitioned(FRAME).map_partitions(fatal, meta=FRAME.iloc[:0]), FRAME, MODELS[1])
    assert mark.exists()
