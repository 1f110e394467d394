import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from agreement import MODELS, assert_same_fit, sales

import comoment as cm
from comoment._sources import arrow

FRAME = sales()
TABLE = pa.Table.from_pandas(FRAME)


@pytest.fixture(autouse=True)
def small_tables(monkeypatch):
    monkeypatch.setattr(arrow, "CELLS", 300)


class Exporter:
    def __arrow_c_stream__(self, requested_schema=None):
        return TABLE.to_reader(50).__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_partitioned_dataset_gives_the_fit_in_memory(model, tmp_path):
    ds.write_dataset(TABLE, tmp_path, format="parquet", partitioning=["shop"], partitioning_flavor="hive")
    assert_same_fit(ds.dataset(tmp_path, partitioning="hive"), FRAME, model)


@pytest.mark.parametrize("make", [lambda: TABLE.to_reader(50), Exporter, lambda: ds.dataset(TABLE).scanner()])
def test_a_stream_gives_the_fit_in_memory(make):
    for model in MODELS[:3]:
        assert_same_fit(make(), FRAME, model)


def test_a_stream_is_refused_for_what_needs_two_passes():
    with pytest.raises(cm.ComomentError, match="only once"):
        cm.regress(TABLE.to_reader(), "y ~ scale(x)")


def test_a_stream_without_columns_is_refused():
    with pytest.raises(cm.ComomentError, match="not a table"):
        cm.moments(TABLE["x"])
