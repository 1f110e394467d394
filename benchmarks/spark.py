"""comoment against MLlib's LinearRegression(solver="normal"), on one cached frame of synthetic rows.

Both give coefficients and standard errors. Runs alternate, and the best of each is shown.

    python benchmarks/spark.py [--rows 5000000] [--predictors 10] [--repeats 3]
"""

import argparse
import os
import sys
import time

import numpy as np
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import comoment as cm

SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--predictors", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}

    with SparkSession.builder.config(map=SETTINGS).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        x = [f"x{place}" for place in range(options.predictors)]
        frame = spark.range(options.rows).select([F.randn(100 * (at + 1)).alias(n) for at, n in enumerate(x)])
        frame = frame.withColumn("y", sum(map(F.col, x), F.randn(0))).cache()
        frame.count()

        def ours():
            fit = cm.regress(frame, y="y", x=x)
            return fit.coef[1:], fit.se[1:]

        def mllib():
            features = VectorAssembler(inputCols=x, outputCol="features").transform(frame)
            model = LinearRegression(labelCol="y", solver="normal").fit(features)
            return model.coefficients.toArray(), model.summary.coefficientStandardErrors[:-1]

        np.testing.assert_allclose(ours(), mllib(), rtol=1e-8)  # which also warms both up
        seconds = {ours: [], mllib: []}
        for _ in range(options.repeats):
            for contender, times in seconds.items():
                start = time.perf_counter()
                contender()
                times.append(time.perf_counter() - start)

    best, peer = min(seconds[ours]), min(seconds[mllib])
    print(f"{options.rows:,} rows, {options.predictors} predictors, {os.cpu_count()} cores")
    print(f"comoment {best:.2f} s, MLlib {peer:.2f} s: {peer / best:.1f} times as fast")


if __name__ == "__main__":
    main()
