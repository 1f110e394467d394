import math
from random import Random

import numpy as np
import pytest

from comoment._numerics.glance import COUNTED, NOT_ASCII, byte_counts, ends_of


@pytest.mark.parametrize("digits", [0, 30, 1000])
def test_bytes_and_pairs_are_counted_at_every_length(digits):
    random = Random(digits)
    for size in range(260):
        data = bytes(random.choices(b'\r\n "#,;\t\x80\xff!$' + b"0" * digits, k=size))
        expected = {mark: data.count(mark) for mark in [b";", *COUNTED]}
        assert byte_counts(data, b";") == expected | {NOT_ASCII: sum(byte > 127 for byte in data)}


@pytest.mark.parametrize("size", [0, 1, 7, 8, 15, 16, 17, 33, 1000])
@pytest.mark.parametrize("missing", [0, 0.3, 1])
def test_the_ends_of_a_column_pass_over_missing_values(size, missing):
    random = Random(size)
    for _ in range(20):
        values = [math.nan if random.random() < missing else random.gauss(0, 9) for _ in range(size)]
        present = [value for value in values if value == value]
        expected = min(present, default=math.inf), max(present, default=-math.inf)
        assert ends_of(np.array(values)) == expected
