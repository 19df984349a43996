import numpy as np
import pytest

from core.errors import InputError
from core.tables.named_columns import read_table, read_table_parts
from core.tables.table_file import TableFile


def table_of(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_table(TableFile.whole(tmp_path / "table.csv"), "label".__eq__)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("x,y,label\n1.5,2,a\n-3,,b\n", [2, 3]),
        ("\ufeffsep=;\r\nTitle\r\n\r\n x ;y;label;\r\n1,5;2; a ;\r\n;;;\r\n-3;#N/A;b;\r\n", [5, 7]),
        ('"x", "y", "label"\n"1,5", "2", "a"\n"−\uff13", "", "b"', [2, 3]),
        ("x\ty\tlabel\r1.5\t2\ta\r   \r-3\t\tb\r", [2, 4]),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, lines):
    table = table_of(tmp_path, text)
    assert (list(table), list(table.index)) == (["x", "y", "label"], lines)
    np.testing.assert_equal(table[["x", "y"]].to_numpy(float), [[1.5, 2], [-3, np.nan]])
    assert table["label"].tolist() == ["a", "b"]


def test_a_key_column_finds_the_header_below_rows_of_the_same_width(tmp_path):
    table = table_of(tmp_path, "Made by,bench 2\nx,label\n1,a\n")
    assert table.to_dict("list") == {"x": [1], "label": ["a"]}


@pytest.mark.slow
def test_a_column_keeps_one_kind_from_top_to_bottom(tmp_path):
    table = table_of(tmp_path, "x;label\n" + "0,5;1\n" * 300_000 + " ;\n1,5;a\n")
    assert (table["x"].sum(), set(table["label"])) == (150_001.5, {"1", "a"})


def test_a_row_with_a_cell_too_many_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 4 has more cells"):
        table_of(tmp_path, "x,label\n1,a\n2,a\n3,5,a\n")


def test_a_large_table_comes_in_parts(tmp_path):
    (tmp_path / "table.csv").write_text("x,label\n" + "0.5,1.10\n" * 300_000)
    file = TableFile.streamed(tmp_path / "table.csv")
    parts = list(read_table_parts(file, "label".__eq__, ["label"]))
    assert len(parts) > 1
    assert sum(part["x"].sum() for part in parts) == 150_000
    assert {label for part in parts for label in part["label"].unique()} == {"1.10"}
