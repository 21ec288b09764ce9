from xml.etree import ElementTree

import numpy as np

from w2v import Doc2Vec, FastText, KeyedVectors
from w2v.models.doc2vec import TaggedDocument


def shown(table):
    html = ElementTree.fromstring(table._repr_html_())
    return {row[0].text: row[1].text for row in html.iter("tr")}


def test_a_notebook_shows_a_summary(ours):
    assert shown(ours) == {
        "Keys": "704",
        "Vector size": "19",
        "Type": "float32",
        "Memory of the vectors": "53.5 kB",
        "First keys": "'w0', 'w1', 'w2', 'w3', 'w4', 'w5', 'w6', 'w7', ...",
    }


def test_keys_are_shown_as_text_and_cut_short():
    table = KeyedVectors(1, dtype=np.float16)
    table.add_vectors(["<script>x&y</script>", 7, "a" * 9999], np.ones((3, 1)))
    rows = shown(table)
    assert rows["First keys"].startswith("'<script>x&y</script>', 7, 'aaa")
    assert len(rows["First keys"]) < 99
    assert (rows["Type"], rows["Memory of the vectors"]) == ("float16", "6 bytes")


def test_empty_and_untrained_vectors_can_be_shown():
    documents = [TaggedDocument(["a", "b"], [0])]
    untrained = Doc2Vec(documents, dm=0, min_count=1, sample=0, workers=1).wv
    tables = KeyedVectors(3), FastText().wv, untrained
    assert [shown(table)["Keys"] for table in tables] == ["0", "0", "2"]
