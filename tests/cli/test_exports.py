"""`w2v convert` to tables, and `w2v plot --labels`."""

from pathlib import Path

import numpy as np
import pytest

import w2v


@pytest.mark.parametrize("name", ["out.npz", "out.parquet", "out.csv.gz"])
def test_converted_vectors_keep_their_keys_and_answers(cli, name):
    cli(f"convert docs.w2v {name}")
    documents, loaded = w2v.load("docs.w2v").dv, w2v.load(name)
    assert loaded.index_to_key == list(range(400))
    np.testing.assert_array_equal(loaded.vectors, documents.vectors)
    piped = cli("similar - 7", stdin=Path(name).read_bytes())
    assert piped.out == cli("similar docs.w2v 7 --vectors documents").out


@pytest.mark.parametrize(
    "text",
    [
        "cat\tpet, small\ndog\tpet, small\nparis\t_$city$\n",
        '\ufeffWord,Kind\r\ncat,"pet, small"\r\n,\r\ndog, "pet, small"\r\nparis,_$city$\r\n',
        ',word,topic\n0,cat,"pet, small"\n1,dog,"pet, small"\n2,paris,_$city$\n',
        "label;note;word\npet, small;;cat\npet, small;x;dog\n_$city$;;paris\n",
    ],
)
def test_labels_choose_and_colour_the_points(cli, text):
    Path("labels").write_bytes(text.encode())
    outcome = cli("plot words.w2v --labels labels --no-loss --json -q -o map.svg")
    found = {point["key"]: point["label"] for point in outcome.json["points"]}
    assert found == {"cat": "pet, small", "dog": "pet, small", "paris": "_$city$"}
    assert not outcome.err
    picture = Path("map.svg").read_text(encoding="utf-8")
    assert "<!-- _$city$ -->" in picture
    assert "#ff7f0e" in picture


def test_many_documents_are_drawn_without_their_names(cli):
    Path("labels").write_text("".join(f"{n} topic {n % 2}\n" for n in [*range(401), 0]))
    outcome = cli("plot docs.w2v --vectors documents --labels labels --json -o map.svg")
    assert [point["key"] for point in outcome.json["points"]] == list(range(400))
    assert "left out 1 unknown keys, such as '400'" in outcome.err
    assert "<!-- 399 -->" not in Path("map.svg").read_text(encoding="utf-8")


def test_named_words_are_the_only_points(cli):
    outcome = cli("plot words.w2v cat paris --labels - --json -o a.png", stdin=b"cat a\ndog a\n")
    assert [point["label"] for point in outcome.json["points"]] == ["a", None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "labels none"), ("yak a\n", "first is 'yak'"), ("cat a\ndog\n", "line 2: expected")],
)
def test_bad_labels_get_their_cause(cli, text, cause):
    Path("labels").write_text(text)
    assert cause in cli("plot words.w2v --labels labels -o map.png", ok=False).err
    assert not Path("map.png").exists()


def test_labels_in_parquet_are_refused(cli):
    cli("convert words.w2v labels.parquet")
    assert "as CSV" in cli("plot words.w2v --labels labels.parquet -o map.png", ok=False).err
