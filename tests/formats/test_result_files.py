import csv
import io

import pytest

from des_sim.formats import result_files
from made_up_results import result, step


def rows(*steps):
    return list(csv.DictReader(io.StringIO(result_files.to_csv(result(*steps)))))


def test_csv_has_every_column_of_any_step():
    first, second = rows(step(mapping={}), step(counters={"other": 1}))
    assert (first["macs"], first["other"], first["breakdown.launch"]) == ("7", "", "6000")
    assert (first["mapping.tile"], second["mapping.tile"]) == ("", "128x64x32")


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1+1", "'=1+1"), (" -1", "' -1"), ("@x", "'@x"), ('a,"b"', 'a,"b"'), ("\r=1", "\\r=1")],
)
def test_names_stay_text_in_csv(name, cell):
    assert rows(step(name=name))[0]["name"] == cell


def test_checking_a_folder_creates_nothing(tmp_path):
    result_files.check_folder(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
