import copy
import dataclasses
import hashlib
import json
import os
import random
import shutil
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from agreement import sales

import comoment as cm

FIXTURES = Path(__file__).parent / "fixtures"
FRAME = sales(90)
SUMMARIES = {
    "plain": lambda: cm.moments(FRAME),
    "formula": lambda: cm.moments(FRAME, formula="y ~ poly(x, 2) * C(shop, contr.treatment('web')) + day"),
    "groups": lambda: cm.moments(FRAME, ["x", "y", "shop"], by=["flag", "store"], weights="w"),
    "float keys": lambda: cm.moments({"x": [1, 2, 3, 4], "g": [0.1, np.inf, None, 2]}, "x", by="g"),
    "counts": lambda: cm.moments(FRAME, ["x", "big"], by="day", counts="store"),
    "extremes": lambda: cm.moments({"a\n\ud800": [1e300, -1e300, 0], "気温": [5e-324, 1e-300, 0]}),
    "filtered": lambda: cm.moments(FRAME, ["x", "y"], where="shop == 'web' & x > 0"),
    "wide": lambda: cm.moments(np.random.default_rng(0).normal(size=(5000, 70)).astype("f4")),
    "no rows": lambda: cm.moments(FRAME[:0], ["x", "shop"]),
    "no groups": lambda: cm.moments(FRAME[:0], ["x"], by=["shop", "store"]),
    "no levels": lambda: cm.moments(FRAME[:0], ["shop"]),
    "stated": lambda: cm.moments(cm.read_stats(text="  a b\na 1.00 .31\nb .31 1.00")),
}


def bits(value):
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if dataclasses.is_dataclass(value):
        return {field.name: bits(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return [(key, bits(item)) for key, item in value.items()]
    return list(map(bits, value)) if isinstance(value, tuple | list | range) else repr(value)


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_field_and_bit_is_kept(name, tmp_path):
    summary = SUMMARIES[name]()
    summary.save(tmp_path / "s")
    assert bits(cm.load(tmp_path / "s")) == bits(summary)


def test_a_saved_formula_predicts_as_the_rows_do(tmp_path):
    formula = "y ~ poly(x, 2) + shop"
    cm.moments(FRAME, formula=formula).save(tmp_path / "s")
    found, expected = (cm.regress(data, formula).predict(FRAME[:5]) for data in (tmp_path / "s", FRAME))
    np.testing.assert_array_equal(found, expected)


def test_version_1_stays_readable():
    """The fixtures hold synthetic rows. Shop a has x = 1, 2, 2, 3 and y = 2.5, 4, 4, 7 on days 1, 2, 2, 4."""
    summary = cm.load(FIXTURES / "version1.moments")
    assert summary.names == ["x", "day", "size[大]", "size[small]", "center(x)", "y"]
    assert (summary.keys, list(summary.n), summary.missing["shop"]) == (("a", "b"), [4, 7], 1)
    assert (summary.weights.column, summary.n_dropped, str(summary.inputs[0])) == ("n", 2, "synthetic rows")
    assert summary.layout.variables["day"].unit == "days since 1970-01-01"
    assert summary.layout.variables["center(x)"].learned[:2] == (8, 4.75)
    assert list(summary["a"].mean) == [2, 2.25, 0.5, 0.5, -2.75, 4.375]
    assert list(cm.regress(summary["a"], y="y", x="x").coef) == pytest.approx([-0.125, 2.25], rel=1e-14)
    stated = cm.load(FIXTURES / "version1-stated.moments")
    assert (stated.n, stated.cov().tolist(), np.isnan(stated.mean).all()) == (11, [[4, 2], [2, 9]], True)


def test_a_version_1_feed_grows_and_still_knows_its_inputs(tmp_path):
    """Release 0.1.0 made the fixture from the synthetic file and table below."""
    path = shutil.copy(FIXTURES / "version1-feed.moments", tmp_path)
    (tmp_path / "mon.csv").write_bytes(b"x,y,shop\n1,2,web\n2,4.5,mall\n4,6,web\n")
    table = {"x": [3, 5], "y": [5.5, 9], "shop": ["web", "mall"]}
    (tmp_path / "wed.csv").write_text("x,y,shop\n6,9,kiosk\n7,-999,web\n")
    (tmp_path / "thu.csv").write_text("x,y,shop\n7,13,web\n-999,1,web\n")
    for old_input in (tmp_path / "mon.csv", table):
        assert cm.summarize(old_input, path, append=True).n == 5
    for new_input in (
        cm.file(tmp_path / "wed.csv", na=-999),
        tmp_path / "thu.csv",
        tmp_path / "mon.csv",
        table,
    ):
        cm.summarize(new_input, path, append=True)
    summary = cm.load(path)
    assert (summary.n, list(summary.mean[:2])) == (7, pytest.approx([4, 7], rel=1e-15))
    assert summary.cov()[0, 1] == pytest.approx((15 + 5 + 1.5 + 0 + 2 + 4 + 18) / 6, rel=1e-14)


def test_version_2_stays_readable_and_grows_as_it_was_read(tmp_path):
    """Synthetic rows with x > 0. Shop a has x = 1, 2, 2, 3, y = 2.5, 4, 4, 7 and prices 1.5, 2.5, 2.5, 2."""
    path = shutil.copy(FIXTURES / "version2.moments", tmp_path)
    summary = cm.load(path)
    assert (summary.names, summary.keys, list(summary.n)) == (["x", "day", "price", "y"], ("a", "大"), [4, 4])
    assert (summary.where, summary.n_dropped, str(summary.inputs[0])) == ("x > 0", 1, "synthetic rows")
    assert summary.reading.options == {"na": ("-999",), "delimiter": ";"}
    price, day = summary.reading.columns["price"], summary.reading.columns["day"]
    assert (price.unit, price.decimal, day.date_order) == ("€", ",", "dmy")
    assert list(summary["a"].mean[[0, 2, 3]]) == [2, 2.125, 4.375]
    assert list(cm.regress(summary["a"], y="y", x="x").coef) == pytest.approx([-0.125, 2.25], rel=1e-14)

    rows = [
        "shop;x;day;price;y;n",
        "a;7;01/02/2024;1 €;2,500;1",
        "a;0;02/02/2024;1 €;9;1",
        "a;1;03/02/2024;1 €;-999;1",
    ]
    (tmp_path / "more.txt").write_text("\n".join(rows), "utf-8")
    grown = cm.summarize(tmp_path / "more.txt", path, append=True)["a"]
    assert (grown.n, list(grown.mean[[0, 3]])) == (5, pytest.approx([3, 4], rel=1e-15))


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_keeps_what_a_formula_learned(version):
    """The synthetic rows have y = x², whatever t is."""
    fit = cm.regress(FIXTURES / f"version{version}-learned.moments", "y ~ poly(x, 2) + t")
    assert list(fit.predict({"x": [5, 10], "t": [True, False]})) == pytest.approx([25, 100], rel=1e-13)


def parts_of(content):
    """Reads the file as docs/summaries.md describes it."""
    (length,) = struct.unpack_from("<Q", content, 16)
    return json.loads(content[24 : 24 + length]), np.frombuffer(content[24 + length : -32], "<f8").copy()


def sealed(header, doubles, version=1, length=None):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    body = (
        b"\x89COMOMENT\r\n\x1a" + struct.pack("<IQ", version, length or len(text)) + text + doubles.tobytes()
    )
    return body + hashlib.sha256(body).digest()


def test_the_doubles_are_where_the_manual_says(tmp_path):
    cm.moments({"a": [1, 2, 6], "b": [0.5, 1.5, 1]}).save(tmp_path / "s")
    doubles = parts_of((tmp_path / "s").read_bytes())[1]
    assert list(doubles[:7]) == [0, 2**-52, 3, 0, 0, 3, 0]
    assert [2 ** row[0] * sum(row[1:]) for row in doubles[7:15].reshape(2, 4)] == [3, 1]
    assert list(doubles[15:].reshape(3, 2).sum(axis=1)) == [14, 0.5, 0.5]


def test_any_cut_or_flipped_bit_is_refused(tmp_path):
    content, path = (FIXTURES / "version1.moments").read_bytes(), tmp_path / "s.moments"
    for at in [*range(64), *range(64, len(content), 29)]:
        flipped = content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for damaged in (content[:at], flipped):
            path.write_bytes(damaged)
            with pytest.raises(cm.ComomentError, match="damaged"):
                cm.moments(path)


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "s").write_bytes(sealed({}, np.empty(0), version=3))
    for action in (cm.load, cm.moments(FRAME).save):
        with pytest.raises(cm.ComomentError, match="version 3, which is newer.*Upgrade"):
            action(tmp_path / "s")


def test_a_header_cannot_make_the_loader_allocate(tmp_path):
    header, doubles = parts_of((FIXTURES / "version1.moments").read_bytes())
    header["variables"][2]["levels"], header["by"][0]["keys"] = list(range(2000)), list(range(2000))
    load = cm.load
    for content in [
        sealed(header, doubles),
        sealed({}, doubles, length=2**60),
        sealed(b"[" * 99999, doubles),
    ]:
        (tmp_path / "s").write_bytes(content)
        tracemalloc.start()
        with pytest.raises(cm.ComomentError, match="damaged"):
            load(tmp_path / "s")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4e6


ODD = [None, True, -1, 0, 2, 10**30, 1.5, np.nan, "", "x", "counts", [], [[]], ["x"], [1, "1"], {}]
ODD_DOUBLES = [np.nan, np.inf, -1, 0, 0.5, 1, 3000, -3000, 1e308, -1e308, 5e-324, 2.0**62]


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["version1.moments", "version1-stated.moments", "version2.moments"])
def test_damage_under_a_valid_checksum_is_refused_or_harmless(name, tmp_path):
    (version,) = struct.unpack_from("<I", (FIXTURES / name).read_bytes(), 12)
    rng, path, loaded = random.Random(1), tmp_path / "s", 0
    (rows := tmp_path / "more.txt").write_text("shop;x;day;price;y;n\na;7;01/02/2024;1 €;2,5;1\n", "utf-8")
    trials = int(os.environ.get("FUZZ_TRIALS", 400))
    for _ in range(trials):
        header, doubles = parts_of((FIXTURES / name).read_bytes())
        if rng.random() < 0.3:
            doubles[rng.randrange(len(doubles))] = rng.choice(ODD_DOUBLES)
        else:
            node, key = rng.choice(list(places(header)))
            if rng.random() < 0.2:
                del node[key]
            else:
                node[key] = copy.deepcopy(rng.choice(ODD))
        path.write_bytes(sealed(header, doubles, version))
        try:
            summary = cm.load(path)
            loaded += 1
            assert all(np.isfinite(array).all() for array in summary.sums)
            str(summary), summary.to_dict(), summary.pooled()
            str(cm.regress(summary, y=summary.names[-1]))
            str(cm.cca(summary, x=summary.names[0], y=summary.names[-1]))
            unlisted = dataclasses.replace(summary, inputs=())
            unlisted + unlisted
            if summary.reading:
                cm.summarize(rows, path, append=True)
        except cm.ComomentError:
            continue
    assert 0 < loaded < trials / 2


def test_a_file_that_is_not_a_summary_is_neither_replaced_nor_loaded(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x\n1\n")
    for action in (cm.moments(FRAME).save, cm.load):
        with pytest.raises(cm.ComomentError, match="not a saved summary"):
            action(path)
    assert path.read_text() == "x\n1\n"


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    cm.moments(FRAME[:9], "y").save(real)
    real.chmod(0o640)
    link.symlink_to(real)
    cm.moments(FRAME, "y").save(link)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, cm.load(real).n) == (True, 0o640, 90)


def test_saved_summaries_are_data_whatever_their_names_and_each_counts_once(tmp_path):
    for name, rows in {"a.csv": FRAME[:40], "b": FRAME[40:], "copy of b": FRAME[40:]}.items():
        cm.moments(rows, ["x", "y", "shop"]).save(tmp_path / name)
    expected = cm.regress(FRAME, "y ~ x + shop")
    for data in [str(tmp_path / "*"), [tmp_path / "a.csv", tmp_path / "b", tmp_path / "a.csv"]]:
        found = cm.regress(data, "y ~ x + shop")
        assert found.n == expected.n
        np.testing.assert_allclose(found.coef, expected.coef, rtol=1e-12)
    assert "copy of b" in cm.load(tmp_path / "*").notes[0]


def test_a_mix_of_summaries_and_rows_is_explained(tmp_path):
    cm.moments(FRAME).save(tmp_path / "s")
    FRAME.to_csv(tmp_path / "rows.csv")
    with pytest.raises(cm.ComomentError, match="mixes saved summaries.*summarize"):
        cm.moments(tmp_path / "*")
