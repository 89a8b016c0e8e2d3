"""An output folder's record, under failures, kills, other runs and edits to the record itself."""

import json
import shutil
import threading
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from napari_gestalt import InputError
from napari_gestalt.io.protection import Protection
from napari_gestalt.io.record import Origin, Record, hash_contents

FIRST = Origin("segment", "a.png", "here", "pixels", None, "first")
SECOND = replace(FIRST, settings_hash="second")


def writers(text, *kinds):
    def write(path):
        if path.suffix == ".zarr":
            path.mkdir()
            path /= "zarr.json"
        path.write_text(text)

    return dict.fromkeys(kinds, write)


def visible(folder):
    files = (path for path in folder.rglob("*") if ".napari-gestalt" not in path.parts)
    return {p.relative_to(folder).as_posix(): p.read_text() for p in files if p.is_file()}


@pytest.fixture
def out(tmp_path):
    """A folder with one image's results, which `OLD` lists."""
    made = writers("old", "tiff", "table", "overlay")
    Record(tmp_path / "out").replace("a", FIRST, made, {"objects": 3})
    return tmp_path / "out"


OLD = {"a.tif": "old", "a.csv": "old", "overlays/a.png": "old"}
NEW = {"a.zarr/zarr.json": "new", "a.csv": "new"}


def renew(folder, overwrite=False):
    return Record(folder, None, overwrite).replace("a", SECOND, writers("new", "zarr", "table"), {})


def test_all_outputs_are_replaced_together(out):
    assert Record(out).entries()["a"].summary == {"objects": 3}
    renew(out)
    assert visible(out) == NEW
    assert Record(out).entries()["a"].outputs.keys() == {"zarr", "table"}


def test_a_failed_write_leaves_the_old_outputs_and_names_the_real_file(out):
    def fail(path):
        raise InputError(f"{path}: cannot be written.")

    with pytest.raises(InputError, match=r"out.a\.csv: cannot"):
        Record(out).replace("a", SECOND, writers("new", "tiff") | {"table": fail}, {})
    assert visible(out) == OLD and not list(out.rglob("*.work"))
    assert not Record(out).plan("a", FIRST, {"tiff", "table"})


def test_a_file_that_cannot_be_moved_leaves_the_old_outputs(out, monkeypatch):
    rename = Path.rename

    def held_open(path, target):
        if path == out / "a.csv":
            raise PermissionError(13, "in use")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", held_open)
    with pytest.raises(InputError, match=r"a\.csv: cannot be replaced \(in use\)"):
        renew(out)
    assert visible(out) == OLD


def moments(folder, action, monkeypatch):
    """Copies of the folder as a kill before or after each of an action's renames would leave it."""
    copies, numbers = [], count()

    def watched(move):
        def call(path, target):
            copies.append(shutil.copytree(folder, f"{folder}-{next(numbers)}"))
            moved = move(path, target)
            copies.append(shutil.copytree(folder, f"{folder}-{next(numbers)}"))
            return moved

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        action()
    return [Path(copy) for copy in copies]


def test_a_kill_at_any_moment_mixes_nothing_and_loses_nothing(out, monkeypatch):
    *killed, finished = moments(out, lambda: renew(out), monkeypatch)
    assert {} in map(visible, killed) and NEW in map(visible, killed)
    for folder in killed:
        # The run that clears up may be killed in its turn.
        for again in [*moments(folder, Record(folder).entries, monkeypatch), folder]:
            assert len(set(visible(again).values())) < 2
            assert not Record(again).plan("a", FIRST, {"tiff", "table", "overlay"})
            assert visible(again) == OLD and not list(again.rglob("*.work"))
        renew(folder)
        assert visible(folder) == NEW
    assert not Record(finished).plan("a", SECOND, {"zarr", "table"})
    assert visible(finished) == NEW and not list(finished.rglob("*.work"))


def test_an_edit_after_a_kill_is_kept(out, monkeypatch):
    folder = next(f for f in moments(out, lambda: renew(out), monkeypatch) if visible(f) == NEW)
    (folder / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="has been edited"):
        renew(folder)
    assert visible(folder)["a.csv"] == "mine"


def test_an_edit_made_while_the_run_works_is_kept(out):
    assert Record(out).plan("a", SECOND, {"zarr", "table"})
    (out / "a.tif").write_text("mine")
    with pytest.raises(InputError, match=r"a\.tif has been edited"):
        renew(out)
    assert visible(out) == OLD | {"a.tif": "mine"}


def test_runs_at_the_same_time_add_up_and_one_wins_a_stem(tmp_path):
    start, won = threading.Barrier(6), []

    def work(number):
        origin, made = replace(FIRST, channel=number), writers(str(number), "tiff", "table")
        start.wait()
        try:
            Record(tmp_path).replace("shared", origin, made, {})
            won.append(number)
        except InputError:
            pass
        Record(tmp_path).replace(str(number), origin, made, {})

    threads = [threading.Thread(target=work, args=(number,)) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    entries, files = Record(tmp_path).entries(), visible(tmp_path)
    assert len(entries) == 7 and [entries["shared"].origin.channel] == won
    assert files["shared.tif"] == files["shared.csv"] == str(won[0])


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "7", '{"origin": 1}', "\udcff", pytest.param("[" * 10**5, id="deep")]
)
def test_a_damaged_entry_vouches_for_nothing(out, text):
    (out / ".napari-gestalt/a.json").write_text(text, errors="surrogateescape")
    assert not Record(out).entries()
    with pytest.raises(InputError, match="not in the folder's record"):
        renew(out)
    assert visible(out) == OLD


@pytest.mark.parametrize("name", ["../mine.txt", "{}"])
def test_an_entry_cannot_name_another_file(out, name):
    mine, path = out.parent / "mine.txt", out / ".napari-gestalt/a.json"
    mine.write_text("mine")
    entry = json.loads(path.read_text())
    entry["outputs"][name.format(mine)] = hash_contents(mine)
    path.write_text(json.dumps(entry))
    renew(out, overwrite=True)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["overlays", ".napari-gestalt"])
def test_nothing_is_changed_through_a_link(out, name):
    elsewhere = (out / name).rename(out.parent / "elsewhere")
    (out / name).symlink_to(elsewhere)
    before = visible(elsewhere)
    with pytest.raises(InputError, match="by a link"):
        renew(out, overwrite=True)
    assert visible(elsewhere) == before


def test_overwriting_sets_aside_what_it_does_not_write_again(out):
    (out / "overlays/a.png").write_text("mine")
    assert renew(out, overwrite=True) == [out / "earlier/1/overlays/a.png"]
    assert visible(out) == NEW | {"earlier/1/overlays/a.png": "mine"}


def test_an_input_is_known_inside_around_and_under_another_name(tmp_path):
    store, image = tmp_path / "a.zarr", tmp_path / "b.tif"
    (store / "labels/0").mkdir(parents=True)
    image.touch()
    (tmp_path / "c.tif").hardlink_to(image)
    protection = Protection([store / "labels", image])
    for name in ("a.zarr", "a.zarr/labels/new.tif", "c.tif"):
        assert protection.covers(tmp_path / name)
    assert not protection.covers(tmp_path / "d.tif")
