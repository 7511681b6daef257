import csv
import errno

import openpyxl
import pandas as pd
import pytest

from shortlist import ShortlistError
from shortlist.tables.write import replacing, write_table

TEXTS = ["=SUM(A1)", "+cmd|x", "-2+3", "@x", " =1", "http://example.org", "007", "-5", "a\r=1"]
TABLE = pd.DataFrame({"=name": TEXTS, "effect": -0.5})


def test_csv_cells_cannot_run(tmp_path):
    write_table(TABLE, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "effect"]
    assert rows == [["'" * (at < 5) + text, "-0.5"] for at, text in enumerate(TEXTS)]


def test_workbook_and_parquet_cells_stay_as_they_are(tmp_path):
    write_table(TABLE[:-1], tmp_path / "t.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=name", *TEXTS[:-1]]
    ]
    assert sheet["B2"].value == -0.5
    write_table(TABLE, tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), TABLE)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), ShortlistError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    path = tmp_path / "list.csv"
    path.write_text("earlier")

    def write():
        with replacing(path) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(raised):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
