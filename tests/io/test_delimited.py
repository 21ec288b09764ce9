"""Delimited text as people save it gives the rows of the clean file."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v._io.delimited import Delimited

ROWS = [["7", "good tea", "5"], ["9", "jam", "3"], ["7", "rye", "4"]]


def read(text, *columns, **options):
    file = Delimited([text.encode()], "file", columns=columns, **options)
    cells = [cell for block in file.cells() for cell in block.texts()]
    return [
        cells[at : at + file.width][: len(file.names)] for at in range(0, len(cells), file.width)
    ]


def lines(pattern):
    return "".join(pattern.format(*row) + "\n" for row in ROWS)


@pytest.mark.parametrize("columns", [("user", "item"), (0, 1)])
@pytest.mark.parametrize(
    "text",
    [
        "user,item,n\n" + lines("{},{},{}"),
        "user;item;n\n" + lines("{};{};{}"),
        "sep=;\nuser;item;n\n" + lines("{};{};{}"),
        "user|item|n\n" + lines("{} | {} | {}"),
        "user::item::n\n" + lines("{}::{}::{}"),
        "user, item, n\n" + lines('{}, "{}" , {}'),
        "user item n\n" + lines(' {}  "{}"\t{} '),
        "Sales, by user\n\nuser\titem\tn\n" + lines("{}\t{}\t{}"),
        "Sales,,\nExported,today,\n,,\nuser,item,n\n" + lines("{},{},{}") + ",,\n",
        "user,item,n,,\n" + lines("{},{},{},,"),
        '"user","item","n"\n' + lines('"{}","{}",{},'),
        "user\titem\tn\n" + lines("{}\t{}\t{}").replace("good ", "good\r"),
        lines("user,item,n\n{},{},{}"),
    ],
)
def test_every_dialect_gives_the_same_rows(text, columns):
    assert read(text, *columns) == ROWS


@pytest.mark.parametrize("mark", ["\t", "::", ",", ";"])
def test_a_first_row_that_is_like_the_others_is_kept(mark):
    assert read(lines(mark.join(["{}"] * 3)), 0) == ROWS


@pytest.mark.parametrize("mark", ["\t", " ", ","])
def test_r_writes_row_names_under_no_heading(mark):
    text = '"id"|"text"\n"1"|7|"good \\"tea\\""\n"2"|8|"jam"\n'.replace("|", mark)
    assert read(text, "id") == read(text, 1) == [["1", "7", 'good "tea"'], ["2", "8", "jam"]]


@pytest.mark.parametrize("cell", ['she said "good" twice', '5"', 'a", b', '"a"\nb', "a\\"])
def test_quotes_after_backslashes(cell):
    escaped = cell.replace("\\", "\\\\").replace('"', '\\"')
    found = read(f'id,text\n1,"{escaped}"\n2,"b"\n', "text")
    assert found == [["1", cell if '"' in cell else escaped], ["2", "b"]]


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"odd al" smith', '"sleepy', "abc", 'the "x"', "def"],
        ['"stray', *["plain"] * 999, '5" nail'],
        ['"stray', "plain", 'a 12"'],
        ['"stray', "plain"],
    ],
)
def test_a_stray_quote_swallows_no_row(texts, mark):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    text = "\n".join(map(mark.join, [["id", "text"], *rows]))
    assert read(text, "text") == read(text, "text", delimiter=mark) == rows


def test_one_column_of_prose():
    texts = ["tea; jam, rye", "a; b", "the text; c"]
    assert read("\n".join(["text", *texts]), "text") == [[text] for text in texts]


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.text('ab"\\,; \né', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(texts, mark, quoting):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    writer = csv.writer(file := io.StringIO(), delimiter=mark, quoting=quoting, lineterminator="\n")
    writer.writerows([["id", "text"], *rows])
    assert read(file.getvalue(), "text") == rows


@pytest.mark.slow
@settings(derandomize=True, max_examples=600, deadline=None)
@given(
    st.sampled_from([",", "\t", " ", "::"]), st.lists(st.text('aé" \t,', max_size=4), max_size=4)
)
def test_cutting_plain_rows_agrees_with_parsing_them(mark, cells):
    text = "".join(mark.join(cells[at : at + 2]) + "\n" for at in (0, 2)).encode()
    file = Delimited([f"a{mark}b\n".encode()], "file", mark, header=True)
    if cut := file._plain_cells(text):
        file._unread()
        assert cut.texts() == [cell for _, row in file._rows_of(text) for cell in row]
