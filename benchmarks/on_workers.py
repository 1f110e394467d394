"""Regressions of frames that are spread over workers, here on one machine."""

import os
import sys
from typing import Any

from harness import FILES, MORE, TWICE, Goal, Limit, Race, job
from synthetic import Draw, by, names

import comoment as cm

_SPARK_SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def on_dask(draw: Draw) -> Race:
    import dask.dataframe

    rows, p = draw.size(4_000_000), draw.size((8, 12))
    frame = dask.dataframe.from_pandas(draw.table(rows, p).to_pandas(), npartitions=8).persist()
    limit = Limit("Dask's sum", lambda: frame.sum().compute())
    return Race(by(rows, p), lambda: cm.regress(frame, y="y").se, limit=limit)


def on_spark(draw: Draw) -> Race:
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import LinearRegression
    from pyspark.sql import SparkSession, functions

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    spark = SparkSession.builder.config(map=_SPARK_SETTINGS).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    rows, x = draw.size(5_000_000), names(draw.size((8, 12)))
    frame = spark.range(rows).select(
        [functions.randn(100 * (at + 1)).alias(name) for at, name in enumerate(x)]
    )
    frame = frame.withColumn("y", sum(map(functions.col, x), functions.randn(0))).cache()

    def with_mllib() -> Any:
        features = VectorAssembler(inputCols=x, outputCol="features").transform(frame)
        model = LinearRegression(labelCol="y", solver="normal").fit(features)
        return model.summary.coefficientStandardErrors[:-1]

    limit = Limit("Spark's sum", lambda: frame.groupBy().sum().collect())
    for warm_up in (limit.call, with_mllib):  # fills the cache, and lets Java compile
        warm_up()
    return Race(by(rows, len(x)), lambda: cm.regress(frame, y="y", x=x).se[1:], {"MLlib": with_mllib}, limit)


job(MORE, "Dask", Goal(), on_dask)
job(FILES, "Spark, a cached frame", TWICE, on_spark)  # last, since its Java stays running
