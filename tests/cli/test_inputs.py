"""Odd input gives the right result, or one message that names the file and the cause."""

import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_gestalt as ng


def awkward_labels():
    """A hole with an island, a corner block, neighbours, a stray pixel, a pixel by a corner."""
    labels = np.zeros((40, 50), np.uint32)
    labels[10:30, 10:30], labels[14:26, 14:26], labels[18:22, 18:22] = 3, 0, 3
    labels[:6, :6], labels[10:30, 30:36], labels[38, 48], labels[30, 36] = 1, 9, 9, 9
    labels[35, 3], labels[2:6, 40:44] = 5, 2**32 - 1
    return labels


@pytest.mark.parametrize("dtype", ["<u4", ">u4", "i8", ">f8"])
def test_awkward_labels_come_back_from_outlines_and_survive_the_rest(run, dtype):
    stack = np.stack([awkward_labels(), 0 * awkward_labels(), awkward_labels()[::-1]])
    tifffile.imwrite(
        "a.tif",
        stack.astype(dtype),
        byteorder=dtype[0] if dtype[0] in "<>" else None,
        photometric="minisblack",
    )
    assert "10 outlines" in run("contours a.tif -o a.geojson")
    run("contours a.geojson -o back.tif")
    np.testing.assert_array_equal(tifffile.imread("back.tif"), stack)
    assert "10 objects" in run("audit a.tif -o odd.csv")
    run("split a.tif -o out")
    parts = tifffile.imread("out/a.tif")
    np.testing.assert_array_equal(parts > 0, stack > 0)
    assert set(np.unique(stack)) <= set(np.unique(parts))


def test_more_objects_than_sixteen_bits_hold(run):
    labels = np.arange(1, 66_001, dtype=np.uint32).reshape(220, 300)
    tifffile.imwrite("a.tif", labels)
    assert "66,000 outlines" in run("contours a.tif -o back.tif")
    np.testing.assert_array_equal(tifffile.imread("back.tif"), labels)
    assert "65,535" in run("contours a.tif -o back.png", status=1)


@pytest.mark.parametrize("command", ["segment", "figure"])
def test_images_with_nothing_in_them(run, command):
    images = [np.zeros((1, 1)), np.ones((1, 40)), np.full((30, 30), 7), np.full((9, 9), np.nan)]
    for index, image in enumerate(images):
        ng.write_image(f"in/{index}.tif", image)
    assert "0 objects from 4 files" in run(f"{command} in -o out --table --field --overlay")
    assert [tifffile.imread(f"out/{i}.tif").shape for i in range(4)] == [i.shape for i in images]


def test_other_dtypes_and_bad_pixels_find_the_same_objects(run, crops):
    image = crops["a"][0]
    spoilt = image.astype(np.float32)
    spoilt[0, :3], spoilt[80, 90] = (np.nan, -np.inf, np.nan), np.nan
    tifffile.imwrite("images/big-endian.tif", image.astype(np.uint16) * 200, byteorder=">")
    tifffile.imwrite("images/nan.tif", spoilt)
    Image.fromarray(image).convert("RGBA").save("images/rgba.png")
    run("segment images -o out")
    for name in ("big-endian", "nan", "rgba"):
        same = (tifffile.imread(f"out/{name}.tif") > 0) == (tifffile.imread("out/a.tif") > 0)
        assert same.mean() > 0.995


def test_names_as_people_write_them(run, crops):
    image, labels = crops["a"]
    ng.write_image("im/=célula 1.v2.OME.TIF", image)
    ng.write_image(unicodedata.normalize("NFD", "la/=célula 1.v2_cp_masks.PNG"), labels)
    for junk in ("la/._a.png", "la/.DS_Store", "la/notes.txt", "im/Thumbs.db"):
        Path(junk).write_text("junk")
    assert "passed over 1 file" in run("audit la --images im -o odd.csv")
    assert Path("odd.csv").read_text(encoding="utf-8").splitlines()[1].startswith("'=c")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("contours images/a.png -o x.geojson", "a.png: This looks like an image"),
        ("learn images/a.png -o x.json", "a.png: This looks like an image"),
        ("split images/a.png -o x", "a.png: This looks like an image"),
        ("audit fractions.tif -o x.csv", "fractions.tif: Labels must be whole numbers"),
        ("learn labels/a.png --images fractions.tif -o x.json", "its shape is (160, 200), but"),
        ("split labels/a.png --images fractions.tif -o x", "its shape is (160, 200), but"),
        ("audit labels/a.png --images empty -o x.csv", "no other image with the stem 'a'"),
        ("learn labels --valid nowhere -o x.json", "nowhere: no such file"),
        ("learn zeros.png -o x.json", "outline"),
        ("segment empty -o x", "empty holds no images"),
        ("segment cut.json -o x", "no known kind of image"),
        ("segment images --model cut.json -o x", "cut.json: damaged"),
        ("segment images --model newer.json -o x", "is newer"),
        ("sample hollow.json -o x.geojson", "hollow.json: damaged"),
        ("sample nuclei -n 1000000000000 -o x.geojson", "1000000000000"),
        ("segment images --diameter 1e9 -o x", "diameter"),
        ("segment images -o zeros.png", "is a file's name"),
        ("segment images -o x.tif", "is a file's name"),
        ("segment images --tile 9000 -o x", "tile's side"),
    ],
)
def test_a_mistake_gets_a_message_and_no_output(run, crops, line, message):
    ng.write_image("fractions.tif", np.full((8, 8), 0.5))
    ng.write_image("zeros.png", np.zeros((8, 8), np.uint8))
    Path("empty").mkdir()
    for name, rest in (("cut", "1"), ("newer", "99}"), ("hollow", "1}")):
        Path(f"{name}.json").write_text('{"format": "napari-gestalt model", "version": ' + rest)
    assert run(line, status=1).count(message) == 1
    assert not list(Path().glob("x*"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce this cap")
def test_what_is_too_large_is_refused_under_a_cap_on_memory_and_time(run):
    for name, side in (("huge", 10**5), ("vast", 10**6)):
        zarr.create_array(f"{name}.zarr", shape=(side, side), chunks=(4096, 4096), dtype="u1")
    zarr.create_array("slab.zarr", shape=(10**5, 10**5), chunks=(10**5, 10**5), dtype="u1")
    zarr.create_array("grains.zarr", shape=(10**5, 10**5), chunks=(8, 8), dtype="u1")
    with Path("long.geojson").open("wb") as file:
        file.truncate(2**31)
    lines = [
        "contours huge.zarr -o x.geojson",
        "contours long.geojson -o x.zip",
        "figure huge.zarr -o x",
        "segment grains.zarr -o x",
        "segment slab.zarr -o x",
        "segment vast.zarr -o x",
    ]
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31));"
        "resource.setrlimit(resource.RLIMIT_CPU, (30, 30)); from napari_gestalt.cli import main;"
        f"[main(line.split()) for line in {lines}]"
    )
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert said.count("over the limit") == len(lines), said


def test_a_png_loads_no_library_of_another_format(run, crops):
    script = (
        "import sys; from napari_gestalt.cli import main;"
        "main('contours labels -o a.geojson'.split()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"dask", "zarr", "tifffile", "roifile", "pandas", "skimage"}.isdisjoint(loaded)
