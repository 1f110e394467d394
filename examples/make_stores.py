"""Write synthetic_stores.csv: made-up weekly figures for a chain of shops."""

from pathlib import Path

import numpy as np
import polars as pl

rng = np.random.default_rng(12)
n = 400
store, channel = rng.integers(1, 41, n), rng.choice(["outlet", "shop", "web"], n)
price, ads, staff = rng.normal(9.5, 1.2, n), rng.gamma(6, 50, n), rng.integers(3, 12, n)
pull = rng.normal(0, 12, 41)[store] + 45 * (channel == "web") + 20 * (channel == "shop")
table = {
    "store": store,
    "channel": channel,
    "price": price.round(2),
    "ads": ads.round().astype(int),
    "staff": staff,
    "units": (520 - 24 * price + 0.21 * ads + 3 * staff + pull + rng.normal(0, 28, n)).round().astype(int),
    "visits": (900 + 1.1 * ads - 12 * price + rng.normal(0, 110, n)).round().astype(int),
    "rating": (3.1 + 0.09 * staff + rng.normal(0, 0.35, n)).clip(1, 5).round(1),
}
stores = pl.DataFrame(table).with_columns(pl.when(pl.Series(rng.random(n) > 0.01)).then("ads"))
stores.write_csv(Path(__file__).with_name("synthetic_stores.csv"))
