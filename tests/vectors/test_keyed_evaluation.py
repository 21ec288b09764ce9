import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from w2v import KeyedVectors
from w2v.vectors import _search as search

OPTIONS = [{}, {"restrict_vocab": 500}, {"case_insensitive": False}, {"dummy4unknown": True}]
SAVED_OTHERWISE = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "comment": lambda text: "# made up for this\n" + text,
    "padding": lambda text: text.replace(" ", "  ").replace("\t", " \t "),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def questions(ours):
    """Questions whose fourth word is the best, second or third answer."""
    generator = np.random.default_rng(1)
    lines = [": empty", ": odd", "w1 W2 absent w3", "paris é w1 w2", "w1 w1 W1 w1"]
    for number in range(150):
        a, b, c = (f"w{row}" for row in generator.integers(0, 60, 3))
        d = ours.most_similar([b, c], [a])[number % 3][0]
        lines += [f": part-{number}"] * (number % 50 == 0) + [f"{a} {b} {c} {d}"]
    return "\n".join(lines) + "\n"


@pytest.fixture
def pairs():
    lines = [f"w{row}\tw{row * 7 % 690}\t{row % 11 / 2}" for row in range(100)]
    return "\n".join(["one\ttwo\trating", "paris\té\t3", "absent\tW1\t2", *lines]) + "\n"


@pytest.mark.parametrize("options", OPTIONS)
def test_analogies_are_gensims(ours, theirs, questions, write, options, monkeypatch):
    monkeypatch.setattr(search, "QUESTIONS_AT_ONCE", 64)
    path = str(write(questions))
    found = ours.evaluate_word_analogies(path, **options)
    assert found == theirs.evaluate_word_analogies(path, **options)
    assert 0.2 < found[0] < 0.8


@pytest.mark.parametrize("options", OPTIONS)
def test_pairs_are_gensims(ours, theirs, pairs, write, options):
    path = str(write(pairs))
    found, expected = (table.evaluate_word_pairs(path, **options) for table in (ours, theirs))
    assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-5)
    assert found[1].pvalue == found[1][1]


def test_the_similarity_function_is_honoured(ours, questions, write):
    def score(function):
        return ours.evaluate_word_analogies(write(questions), 600, similarity_function=function)

    one_by_one = score(lambda **query: ours.most_similar_cosmul(**query))
    assert score("most_similar_cosmul") == score("3CosMul") == one_by_one != score("most_similar")
    with pytest.raises(ValueError, match="similarity_function"):
        score("nearest")


def test_no_spelling_of_the_question_is_its_answer(write):
    keys = ["abc", "abC", "aBc", "aBC", "Abc", "AbC", "ABc", "ABC", "far"]
    table = KeyedVectors(2)
    table.add_vectors(keys, [[1, 0]] * 8 + [[0, 1]])
    assert table.evaluate_word_analogies(write(": s\nabc abc abc far"))[0] == 1


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_files_as_people_save_them(ours, questions, pairs, write, form, caplog):
    for evaluate, text in (
        (ours.evaluate_word_analogies, questions),
        (ours.evaluate_word_pairs, pairs),
    ):
        assert evaluate(write(SAVED_OTHERWISE[form](text))) == evaluate(write(text))
    assert not caplog.records


def test_encodings(ours, questions, pairs, write):
    for evaluate, text in (
        (ours.evaluate_word_analogies, questions),
        (ours.evaluate_word_pairs, pairs),
    ):
        path = write(text.encode("latin-1"), "old")
        with pytest.raises(UnicodeDecodeError, match=r"old, line \d.*encoding="):
            evaluate(path)
        assert evaluate(path, encoding="latin-1") == evaluate(write(text))
        assert evaluate(path, errors="replace") == evaluate(write(text.replace("é", "absent")))


@pytest.mark.parametrize("mark", [";", ",", " ", "|"])
def test_pairs_show_their_own_delimiter(ours, pairs, write, mark):
    text = pairs.replace("\t", mark).replace(".", "," if mark == ";" else ".")
    assert ours.evaluate_word_pairs(write(text)) == ours.evaluate_word_pairs(write(pairs))


def test_quoted_pairs(ours, pairs, write):
    quoted = "".join('"' + line.replace("\t", '","') + '",\n' for line in pairs.splitlines())
    assert ours.evaluate_word_pairs(write(quoted), ",") == ours.evaluate_word_pairs(write(pairs))


def test_skipped_lines_are_reported(ours, questions, pairs, write, caplog):
    ours.evaluate_word_analogies(write(questions + "w1 w2 w3\n"))
    ours.evaluate_word_pairs(write(pairs + "w1\tw2\tnan\n"))
    assert "line 159" in caplog.records[0].message
    assert "line 104" in caplog.records[1].message


@pytest.mark.parametrize("rating", ["NaN", "inf", "n/a", "#N/A", ""])
def test_a_first_pair_without_a_rating_is_no_heading(ours, write, caplog, rating):
    ours.evaluate_word_pairs(write(f"w1\tw2\t{rating}\nw1\tw3\t1\nw1\tw4\t2\nw1\tw5\t4\n"))
    assert "line 1:" in caplog.text


def test_a_column_of_notes_is_ignored(ours, pairs, write):
    noted = pairs.replace("\n", "\tchecked twice\n")
    assert ours.evaluate_word_pairs(write(noted)) == ours.evaluate_word_pairs(write(pairs))


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("analogies", "", "no questions"),
        ("analogies", ": s\nw1,w2,w3,w4\n", "no questions"),
        ("pairs", "w1/w2/3\n", "delimiter="),
        ("pairs", "w1\tw2\t1\t3\n", "column=2"),
        ("pairs", "a\tb\tsimilarity\trelatedness\nw1\tw2\t1\t3\n", "2 ..similarity.*column="),
        ("pairs", "0\tw1\tw2\tnoun\n1\tw1\tw3\tnoun\n", "no line of two words"),
        ("pairs", "w1,w2,3\n" * 40 + "w1\tw3\t2\n" * 5, "5 lines that are not two words"),
        ("pairs", "userId,movieId,rating\n1,2,3\n1,3,4\n", "events.*'userId', 'movieId'.*by="),
        ("pairs", "1\t2\t880000300\n1\t3\t880000100\n", "events, not rated pairs"),
        ("pairs", "w1\tw2\t3\nw1\tabsent\t4\n", "1 among its 2"),
    ],
)
def test_useless_files_are_refused(ours, write, kind, text, message):
    with pytest.raises(ValueError, match=message):
        getattr(ours, f"evaluate_word_{kind}")(write(text))


def test_analogies_without_a_heading_are_one_section(ours, questions, write):
    bare = "".join(line for line in questions.splitlines(True) if line[0] != ":")
    score, (only, total) = ours.evaluate_word_analogies(write(bare))
    expected, sections = ours.evaluate_word_analogies(write(questions))
    assert (score, total, only["correct"]) == (expected, sections[-1], total["correct"])


def laid_out(pairs, heading, row):
    rows = [line.split("\t") for line in pairs.splitlines()[1:]]
    lines = [row.format(a=a, b=b, r=r, i=i, x=i * 5 % 7) for i, (a, b, r) in enumerate(rows)]
    return "\n".join([heading, *lines]).replace("|", "\t")


@pytest.mark.parametrize(
    ("heading", "row", "column"),
    [
        (
            "word1|word2|POS|SimLex999|conc(w1)|SimAssoc333|SD(SimLex)",
            "{a}|{b}|N|{r}|{x}|1|2",
            None,
        ),
        ("word1|word2|SimLex999", "{a}|{b}|{r}", None),
        ("", "{a}|{b}|V|{r}|SYNONYMS", None),
        ("Word 1|Word 2|Human (mean)|1|2", "{a}|{b}|{r}|{x}|3", None),
        ("# Word 1|Word 2|Human (mean)|1|2", "{a}|{b}|{r}|{x}|3", None),
        ("A title\n\na|b|score|mean score", "{a}|{b}|{x}|{r}", None),
        ("|one|two|value", "{i}|{a}|{b}|{r}", None),
        ("|Unnamed: 0|one|two|value", "{i}|{i}|{a}|{b}|{r}", None),
        ("|0|1|2", "{i}|{a}|{b}|{r}", None),
        ("", "{i}|{a}|{b}|{r}", None),
        ("", "{r}|{a}|{b}", None),
        ("sd|conc|score|word1|word2", "1|{x}|{r}|{a}|{b}", None),
        ("pos|word1|word2|note|rating", "N|{a}|{b}||{r}", None),
        ("", "{a}|{b}|{r}|{x}|3", 2),
        ("a|b|similarity|relatedness", "{a}|{b}|{x}|{r}", "Relatedness"),
        ("a|b|mean|1|2", "{a}|{b}|{x}|3|{r}", "2"),
    ],
)
def test_published_layouts_score_alike(ours, pairs, write, caplog, heading, row, column):
    found = ours.evaluate_word_pairs(write(laid_out(pairs, heading, row)), column=column)
    assert found == ours.evaluate_word_pairs(write(pairs))
    assert not caplog.records


@pytest.mark.parametrize("column", [0, 9, -1, "absent"])
def test_a_column_without_ratings_is_refused(ours, pairs, write, column):
    with pytest.raises(ValueError, match=r"2 \('rating'\).*column=2"):
        ours.evaluate_word_pairs(write(pairs), column=column)


@pytest.mark.parametrize("rating", ["", "#DIV/0!"])
def test_a_missing_rating_is_not_taken_from_the_next_column(ours, pairs, write, caplog, rating):
    text = laid_out(pairs, f"a|b|mean|sd\nw1|w2|{rating}|9", "{a}|{b}|{r}|{x}")
    assert ours.evaluate_word_pairs(write(text)) == ours.evaluate_word_pairs(write(pairs))
    assert "line 2:" in caplog.text
