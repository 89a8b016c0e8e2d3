import csv

import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.io import read_model, write_model


def test_text_in_a_table_is_never_a_formula(tmp_path):
    names = ["=1+1", " @a", "-b.tif", 'é, "c"\nd']
    ng.write_table(tmp_path / "a.csv", {"+file": names, "x": [-1.5, np.nan, 2, 1e-9]})
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        texts, numbers = zip(*csv.reader(file), strict=True)
    assert texts == ("'+file", "'=1+1", "' @a", "'-b.tif", names[3])
    assert numbers == ("x", "-1.5", "", "2", "1e-09")


def test_a_model_comes_back_exactly(tmp_path):
    contents = {"a": [0.1, 1e-300, 3], "b": {"c": None}}
    write_model(tmp_path / "new" / "m.json", contents)
    assert read_model(tmp_path / "new" / "m.json") == contents


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "damaged"),
        ("[1]", "not a model file"),
        ('{"format": "napari-gestalt model", "vers', "cut short"),
        ('{"format": "napari-gestalt model"}', "no 'version'"),
        ('{"format": "napari-gestalt model", "version": 99}', "version 99.*newer"),
        ('{"format": "napari-gestalt model", "version": 1, "a": NaN}', "NaN"),
        ('{"format": "napari-gestalt model", "version": 1, "a": 1e999}', "1e999"),
    ],
)
def test_bad_model_files_are_named(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(ng.InputError, match=f"m.json.*{message}"):
        read_model(tmp_path / "m.json")


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ng.InputError, match="cannot be written"):
        write_model(tmp_path / "file" / "m.json", {})
