"""Draw plot.png, beside this file, from synthetic data. Run: python docs/images/plot.py"""

from pathlib import Path

import numpy as np

import comoment as cm

rng, n = np.random.default_rng(7), 240
advertising, channel = rng.uniform(2, 50, n), rng.choice(["store", "web"], n)
sales = 20 + np.where(channel == "web", 19, 12) * np.log(advertising) + rng.normal(0, 5, n)

fit = cm.regress(
    {"sales": sales, "advertising": advertising, "channel": channel}, "sales ~ log(advertising) * channel"
)
figure = fit.plot(kind=["data", "residuals", "qq"], figsize=(11, 3.5))
figure.supxlabel("Synthetic data. Bands are 95% intervals.", x=0.01, ha="left", fontsize=8, color="#6b7480")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=120, metadata={"Software": None})
