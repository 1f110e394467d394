import shutil
import sys
from decimal import Decimal

import awkward
import numpy as np
import pyarrow as pa
import pytest
from agreement import MODELS, assert_same_fit, sales

import comoment as cm

FRAME = sales()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    cm.regress(FRAME, **MODELS[-1])  # so that the executors find the kernels compiled
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def frame(spark):
    """An empty partition, one with a single row, and two with different shops."""
    table = pa.Table.from_pandas(FRAME.assign(day=FRAME.day.dt.date), preserve_index=False)
    parts = [spark.createDataFrame(table[a:b]).coalesce(1) for a, b in [(0, 1), (1, 300), (300, 600)]]
    empty = parts[1].where("y > 1e9").repartition(1)
    return empty.union(parts[0]).union(parts[1]).union(parts[2]).localCheckpoint()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_spark_gives_the_fit_in_memory(frame, model):
    assert_same_fit(frame, FRAME, model)


@pytest.mark.parametrize("options", [{"se": "HC1"}, {"absorb": "store"}], ids=str)
def test_responses_keep_their_own_rows(frame, options):
    found, expected = (cm.regress(data, y=["y", "x"], x=["w", "shop"], **options) for data in (frame, FRAME))
    assert found.n.tolist() == expected.n.tolist() == [600, 585]
    np.testing.assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=1e-11)


def test_many_partitions_are_merged_as_a_tree_away_from_the_driver(spark, monkeypatch):
    monkeypatch.setattr("comoment._sources.spark._FAN_IN", 2)
    monkeypatch.setattr("comoment._design.scan.summarize", None)
    summary = cm.moments(spark.range(1, 5, numPartitions=5))
    assert (summary.n, summary.mean[0], summary.cov()[0, 0]) == (4, 2.5, 5 / 3)


def test_decimals_and_odd_names_are_read(spark):
    rows = [(Decimal("0.10"), 1, [1]), (Decimal("0.30"), 2, [2])]
    summary = cm.moments(spark.createDataFrame(rows, "`a.b c` decimal(10, 2), `A.B C` int, v array<int>"))
    assert summary.names == ["a.b c", "A.B C"]
    np.testing.assert_allclose(summary.mean, [0.2, 1.5], rtol=1e-15)


def test_a_frame_without_rows_has_an_empty_summary(frame):
    assert cm.moments(frame.limit(0)).n == 0


def test_a_refusal_on_an_executor_arrives_as_itself(frame):
    with pytest.raises(cm.ComomentError, match=r'^Partition \d of the Spark frame, data row \d+: "y" is -'):
        cm.moments(frame, ["x"], weights="y")


def test_spark_gives_the_answers_in_memory(spark):
    table = awkward.table(60)
    flat = pa.Table.from_pandas(awkward.flat(table).astype({"grade": object}), preserve_index=False)
    frame = (
        spark.createDataFrame(flat).selectExpr("*", "array(moment) AS unused").coalesce(2).localCheckpoint()
    )
    # Spark has no categories, and each of its jobs takes a second.
    kept = {"float32", "zoned", "duration", "dates as text", "label None"}
    awkward.assert_same_answers(frame, table, awkward.MODELS.keys() - kept)


def test_groups_with_one_row_in_each_partition_are_dealt_into_every_fold(spark):
    rows = spark.range(8, numPartitions=4).selectExpr("id % 2 AS shop", "id * id AS y")
    fits = cm.regress(rows, "y ~ 1", by="shop", folds=4)
    # Leaving out one of n values makes its error n / (n − 1) times its distance from the mean.
    expected = [4 / 3 * np.std(values) for values in ([0, 4, 16, 36], [1, 9, 25, 49])]
    np.testing.assert_allclose(fits.held_out_rmse, expected, rtol=1e-13)
