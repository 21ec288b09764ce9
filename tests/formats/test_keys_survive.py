"""Keys come back from a file as they were, or not at all."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from ipaddress import ip_address
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import w2v
from w2v._cli.main import main

KEYS = [
    *(Decimal("-12.50"), Decimal(10**30), UUID(int=7), Fraction(1, 3), ip_address("192.0.2.1")),
    *(date(2024, 1, 2), datetime(2024, 1, 3, 4, tzinfo=timezone.utc)),
    *(time(5, 6), timedelta(-1, 2, 3)),
    *(pd.Timestamp("2024-02-03 04:05:06.000000007", tz="Europe/Oslo"), pd.Timedelta(5)),
    *(np.datetime64("2020-05-06"), np.int16(9), np.float32(0.5), b"\xff", ("a", 1)),
]


def table(keys):
    vectors = w2v.KeyedVectors(2)
    vectors.add_vectors(keys, np.arange(2.0 * len(keys)).reshape(-1, 2))
    return vectors


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["a.kv", "a.npz", "a.parquet", "a.csv"])
def test_keys_survive(tmp_path, name):
    table(KEYS).export(tmp_path / name)
    loaded = w2v.load(tmp_path / name)
    assert list(map(str, loaded.index_to_key)) == list(map(str, KEYS))
    assert [loaded.get_index(key) for key in KEYS] == list(range(len(KEYS)))


@pytest.mark.parametrize("key", KEYS[:7], ids=str)
def test_the_command_finds_a_key_as_it_prints_it(tmp_path, capsys, key):
    table([key, "other"]).save(path := str(tmp_path / "a.kv"))
    assert main(["similar", path, "--", str(key)]) == 0
    assert capsys.readouterr().out.startswith("other\t")


@dataclass(frozen=True)
class Node:
    number: int


def test_other_objects_are_never_replaced_by_placeholders(tmp_path):
    vectors = table(keys := [("a", Node(1)), "b"])
    with pytest.raises(ValueError, match="cannot be exported"):
        vectors.export(tmp_path / "a.npz")
    with pytest.warns(UserWarning, match="allow_pickle"):
        vectors.save(tmp_path / "a.kv")
    with pytest.raises(ValueError, match=r"keys are objects.*allow_pickle"):
        w2v.load(tmp_path / "a.kv")
    assert w2v.load(tmp_path / "a.kv", allow_pickle=True).index_to_key == keys
