import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthwidth.core.errors import InputError
from depthwidth.core.tables import format_csv, read_matrix, read_table, reading, write_csv

POINTS = [[0.5, -1.25], [1200.5, 3.0]]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def columns(path, *names, **options):
    table = read_table(path, **options)
    return table.numbers([table.find(name) for name in names]).tolist()


@pytest.mark.parametrize("expect", [(), ("x", "y")])
@pytest.mark.parametrize(
    "content",
    [
        "x,y\n0.5,-1.25\n1200.5,3",
        "x;y\n0,5;-1,25\n1200,5;3\n",
        "x;y\n0.5;-1.25\n1200.5;3\n",
        "x;y\n0,5;-1,25\n1.200,5;3\n",
        "x;y\n0,5;−1,25\n1\u202f200,5;3\n",
        "x\ty\n0,5\t-1,25\n1200,5\t3\n",
        "x|y\n0.5|-1.25\n1200.5|3\n",
        "# x y\n 5e-1   -1.25\n1200.5 3.\n",
        '"note" "x" "y"\n"a, b" 0.5 -1.25\n"c, d" 1200.5 3\n',
        "street,x,y\n123456789 High 1234567 a,0.5,-1.25\n987654321 Low 7654321 b,1200.5,3\n",
        "x, y\n0.5, -1.25\n1200.5, 3\n",
        '"x","y"\n"0,5","-1,25"\n"1200,5","3"\n',
        'x,y\n0.5,-1.25\n"1,200.5",3\n',
        "\ufeffx,y\r\n0.5,-1.25\r\n1200.5,3\r\n",
        "x,y\r0.5,-1.25\r1200.5,3\r",
        "\n\nx,y\n\n0.5,-1.25\n,\n  \n1200.5,3\n\n",
        "Points\nx,y\n0.5,-1.25\n1200.5,3\n",
        "Points, March,\nVersion,2\n\nx,y\n0.5,-1.25\n1200.5,3\n",
        "Run 7, a, b;\nSaved, today, too;\nx;y\n0,5;-1,25\n1200,5;3\n",
        "sep=;\nx;y\n0,5;-1,25\n1200,5;3\n",
        " Y ,X\n-1.25,0.5\n3,1200.5\n",
        "x (m),y [s]\n0.5,-1.25\n1200.5,3\n",
        ",x,y,\n0,0.5,-1.25,\n1,1200.5,3,\n",
        "x,y\n0.5,-1.25,\n1200.5,3,\n",
        'x,y,note\n0.5,-1.25,"a;b\nc, d"\n1200.5,3\n',
        "x,y,é\n0.5,-1.25,à\n1200.5,3,€\n".encode("cp1252"),
        "x\ty\r\n0.5\t-1.25\r\n1200.5\t3\r\n".encode("utf-16"),
        "x,y\n0.5,-1.25\n1200.5,3\n".encode("utf-16-le"),
    ],
)
def test_tables_as_people_save_them(saved, content, expect):
    assert columns(saved(content), "x", "y", expect=expect) == POINTS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n0,5\n1,5\n2\n", [[0.5], [1.5], [2]]),
        ("x\n1\n   \n2\n", [[1], [2]]),
        ("x,y\n0,5\n1,5\n", [[0, 5], [1, 5]]),
        ("x, y\n1, 2\n3, 4\n", [[1, 2], [3, 4]]),
        ("100,200\n300,400\n", [[100, 200], [300, 400]]),
        ("# made by hand\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("sep=,\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,5;1,5\n2,5;3,5\n", [[0.5, 1.5], [2.5, 3.5]]),
        ("x;y\n1,234;2\n", [[1.234, 2]]),
        ("x;y\n1.234;2,5\n", [[1234, 2.5]]),
        ("x;y\n1.234;2.5\n", [[1.234, 2.5]]),
        ("7", [[7]]),
    ],
)
def test_commas_are_told_apart(saved, content, expected):
    assert read_table(saved(content)).numbers().tolist() == expected


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [("x;y\n1.234;2\n", 1.234, 1234), ("x\ty\n1,234\t2\n", 1234, 1.234)],
)
def test_an_ambiguous_number_is_never_guessed(saved, content, point, comma):
    with pytest.raises(InputError, match=r"row 2, column 'x'.* may mean 1\.234 or 1234"):
        columns(saved(content), "x")
    assert columns(saved(content), "x", decimal=".") == [[point]]
    assert columns(saved(content), "x", decimal=",") == [[comma]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Title\nx,y\n1,2\n\n3,\n", "row 5, column 'y': the value is missing"),
        ("x,y\nNA,NA\n1,2\n", "row 2, column 'x': the value is missing (NA)"),
        ("x,y\n1,abc\n3,4\n", "row 2, column 'y': 'abc' is not a finite number"),
        ("x,y\n1,2\n3,inf\n", "row 3, column 'y': 'inf'"),
        ("x,y\n1,2\n3,1_0\n", "row 3, column 'y': '1_0'"),
        ("x,y\n1,2\n3,1e999\n", "overflows"),
        ("x;y\n1,5;2\n2.5;3\n", "row 3, column 'x': '2.5' does not use"),
        ("x,y\n1,2\nx,y\n3,4\n", "row 3, column 'x'"),
        ("x,y\n1,2\n3\n4,5\n", "row 3 has 1 cell, but the table has 2 columns. Fill in column 'y'"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells"),
        ('x,y\n1,2\n3,"4\n5,6\n', "row 3: cannot split"),
        ('x\n1\n""\n2\n', "row 3, column 'x': the value is missing"),
        ("x\n5%\n1\n2\n", "row 2, column 'x': '5%'"),
        ("#DIV/0!,2\n3,4\n5,6\n", "row 1, column 1"),
        ("5%\n3,4\n5,6\n", "row 1 has 1 cell"),
        ("abc,2\n3,4\n5,6\n", "row 1, column 1"),
        ("1,,2\n3,,4\n", "row 1, column 2"),
        ("x,y\n", "no rows of data"),
        pytest.param("\n" * 20_000 + "1,2", "in its first 10,000 lines", id="blank start"),
        ("", "no rows of data"),
        (b"PK\x03\x04....", "workbook"),
        (b"x,y\n1,2\n\0\0\0", "not a text file"),
        pytest.param("x,y\n1," + "2" * 200_000, "cannot split", id="long cell"),
    ],
)
def test_bad_tables_are_refused_by_place(saved, content, words):
    with pytest.raises(InputError) as refusal:
        read_table(saved(content)).numbers()
    assert words in str(refusal.value)


def test_a_row_of_totals_is_not_taken_as_data(saved):
    with pytest.raises(InputError, match="row 4 is the total"):
        columns(saved("id,x\na,1\nb,2\nTotal,3\n"), "x")
    assert columns(saved("brand,x\na,1\nb,2\nTotal,7\n"), "x") == [[1], [2], [7]]


def test_expected_names_tell_the_header_from_a_bad_row(saved):
    with pytest.raises(InputError, match="row 2, column 'x'"):
        columns(saved("x\nabc\n1\n2\n"), "x", expect=["x"])
    assert columns(saved("name,2020\na,1\nb,2\n"), "2020", expect=["2020"]) == [[1], [2]]


def test_names(saved):
    table = read_table(saved("X_0,x1,x[2],a,A,b,b,Price\n1,2,3,4,5,6,7,8\n"))
    assert [table.find(name) for name in ("x[0]", "x[1]", "x_2", "a", "A")] == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="columns 6 and 7 both match"):
        table.find("b")
    with pytest.raises(InputError, match="nearest is 'Price'"):
        table.find("prize")


def test_cell_limit(saved, monkeypatch):
    monkeypatch.setattr(reading, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="limit of 5 cells"):
        read_table(saved("1,2\n" * 3))


def test_rows_past_the_sample_are_all_read(saved):
    values = np.random.default_rng(0).normal(size=(1000, 3))
    table = read_table(saved(format_csv(["a", "b", "c"], values)))
    assert np.array_equal(table.numbers(), values)
    assert list(table.row_numbers) == list(range(2, 1002))


@pytest.mark.parametrize("content", ["0.1,2\n3,4\n", "a,b\n0.1,2\n3,4\n", ",0,1\n0,0.1,2\n1,3,4\n"])
def test_a_matrix_loses_its_labels(saved, content):
    assert read_matrix(saved(content)) == [("0.1", "2"), ("3", "4")]


@pytest.mark.parametrize("content", ["My matrix\n1,2\n3,4\n", "0,1,2\n0.5,1.5,2.5\n"])
def test_an_ambiguous_matrix_is_refused(saved, content):
    with pytest.raises(InputError, match="may"):
        read_matrix(saved(content))


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1"]
    write_csv(tmp_path / "out.csv", cells, [[-1.5, np.float64(0.1), None, "-2", "a\rb", 'c,"d']])
    with open(tmp_path / "out.csv", newline="") as stream:
        header, row = csv.reader(stream)
    assert header == ["'" + cell for cell in cells]
    assert row == ["-1.5", "0.1", "", "-2", "a\rb", 'c,"d']


@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(
                st.floats(allow_nan=False, allow_infinity=False) | st.integers(-2000, 2000),
                min_size=width,
                max_size=width,
            ),
            min_size=1,
            max_size=5,
        )
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_text(format_csv("abcd"[: len(rows[0])], rows))
    assert read_table(path).numbers().tolist() == rows
