"""Tables, logs and folders on the command line."""

from pathlib import Path

import pandas as pd
import pytest

from w2v import Doc2Vec, KeyedVectors, Word2Vec

FRAME = pd.DataFrame(
    {"id": ["007", "8", "9"], "user": [5, 5, 6], "text": ["A b", "b, c", "c"], "time": [9, 1, 2]}
)
SMALL = "--min-count 1 --sample 0 --size 4 -o m.w2v"


@pytest.fixture(autouse=True)
def tables(workplace):
    FRAME.to_csv("t.csv", index=False)
    FRAME.to_csv("semi.csv", sep=";", index=False)
    FRAME.to_parquet("t.parquet")


def test_a_column_trains_and_infers(cli):
    cli(f"train semi.csv --column text --tag id --lower --tokenize {SMALL}")
    model = Doc2Vec.load("m.w2v")
    assert (model.dv.index_to_key, set(model.wv.index_to_key)) == (list(FRAME.id), set("abc"))
    cli("infer m.w2v t.parquet --column text --tag id -o new.kv")
    vectors = KeyedVectors.load("new.kv")
    assert vectors["007"].tolist() == model.infer_vector(["a", "b"]).tolist()
    found = cli("infer m.w2v t.csv --column text --similar 1 --json").json
    assert [each["query"] for each in found] == [0, 1, 2]


def test_events(cli):
    cli(f"train t.parquet --by user --column time --order time --gap 8 {SMALL}")
    model = Word2Vec.load("m.w2v")
    assert (model.corpus_count, sorted(model.wv.index_to_key)) == (2, [1, 2, 9])
    assert len(cli("similar m.w2v 9").out.splitlines()) == 2


def test_columns_by_position(cli):
    Path("u.data").write_text("ann\ttea\nbob\tjam\nbob\trye\n")
    assert "--no-header" in cli(f"train u.data --by 0 --column 1 {SMALL}", ok=False).err
    cli(f"train u.data --by 0 --column 1 --no-header {SMALL}")
    assert set(Word2Vec.load("m.w2v").wv.index_to_key) == {"tea", "jam", "rye"}


def test_a_basket_on_each_line(cli):
    Path("b.csv").write_text("whole milk,rye bread,soda\nsoda\nrye bread, sour cream,\n")
    assert "--delimiter ," in cli(f"train b.csv {SMALL}", ok=False).err
    cli(f"train b.csv --delimiter , {SMALL}")
    wv = Word2Vec.load("m.w2v").wv
    counts = {key: wv.get_vecattr(key, "count") for key in wv.index_to_key}
    assert counts == {"whole milk": 1, "rye bread": 2, "soda": 2, "sour cream": 1}


def test_baskets_recommend_what_is_bought_together(cli):
    Path("b.csv").write_text("whole milk,rye bread\nsoda,crisps\n" * 50)
    cli("train - --delimiter , -o m.w2v", stdin=Path("b.csv").read_bytes())
    found = cli("recommend m.w2v --histories - --delimiter , -n 1", stdin=b"whole milk\n")
    assert "rye bread" in found.out


def test_a_log_is_not_scored_as_rated_pairs(cli):
    message = cli("evaluate words.w2v t.csv", ok=False).err
    assert "'id', 'user', 'text', 'time'" in message and "--by" in message


def test_files(cli):
    Path("docs").mkdir()
    for name in "a", "b":
        Path("docs", name).write_text(f"{name} one\ntwo")
    cli(f"train docs --files {SMALL}")
    assert Doc2Vec.load("m.w2v").dv.index_to_key == ["a", "b"]
    found = cli("infer m.w2v docs/b --files --similar 1 --json").json
    assert [each["query"] for each in found] == ["docs/b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t.csv", "'id', 'user', 'text', 'time'. Name the one to read with --column"),
        ("t.parquet --by user", "--column"),
        ("semi.csv --delimiter ;", "Name the one to read with --column"),
        ("t.csv --column text --order time", "need --by"),
        ("t.csv --column text --by user --gap 5", "--gap needs the events' times. Name --order"),
    ],
)
def test_mistakes(cli, arguments, message):
    assert message in cli(f"train {arguments} {SMALL}", ok=False).err
