"""What the built-in networks learn from: invented scenes, and the sets whose licences allow it."""

from dataclasses import replace
from functools import cache

import numpy as np
import tifffile
from hard_crops import SIDE, WORKING, aperture, blank, close_up, colony, emptied, overview, speckled
from PIL import Image

from napari_gestalt.contours import extract_contours, resample
from napari_gestalt.image.filters import without_spikes
from napari_gestalt.prior import builtin_prior
from napari_gestalt.training.crops import crops_of, mixture
from napari_gestalt.training.example import Example, as_mask
from napari_gestalt.training.invention import Stock
from napari_gestalt.training.layout import unit_shapes
from napari_gestalt.training.scenes import invent_scene
from napari_gestalt.training.styles import WHOLE_CELLS
from napari_gestalt.workflows.examples import packed

COUNTS = {
    "fluorescence": 500,
    "stain": 150,
    "phase": 400,
    "relief": 350,
    "membranes": 150,
    "cytoplasm": 400,
}

CREDIT = (
    "Fitted on invented scenes and on: the 2018 Data Science Bowl (BBBC038), Caicedo et al. 2019, "
    "with mask fixes by K. Lopuhin and contributors, CC0; EMPS, Yildirim and Cole 2021, MIT; "
    "tractatus/bacteria_segmentation, MIT; BBBC010, Ausubel lab and the Broad Imaging Platform, "
    "Wahlby et al. 2012, CC0; the cell outlines of geomstats, MIT."
)

SHAPES_BY_STYLE = {
    "fluorescence": {"nuclei": 0.9, "rods": 0.05, "generic": 0.03, "worms": 0.02},
    "stain": {"nuclei": 0.85, "generic": 0.05, "worms": 0.05, "cells": 0.05},
    "phase": {"cells": 0.6, "nuclei": 0.25, "rods": 0.1, "worms": 0.05},
    "relief": {"generic": 0.5, "nuclei": 0.25, "cells": 0.15, "rods": 0.1},
    "membranes": {"nuclei": 0.6, "cells": 0.2, "generic": 0.2},
    "cytoplasm": {"cells": 0.6, "nuclei": 0.4},
}


def read(path):
    return tifffile.imread(path) if path.suffix == ".tif" else np.array(Image.open(path))


@cache
def real(data, name, spare=False):
    """A set's train split. `spare` leaves out every fifth image, on which constants are tuned."""
    split, examples = data / name / "train", []
    folder = split / "masks" if (split / "masks").exists() else split / "labels"
    for image, labels in zip(
        sorted((split / "images").iterdir()), sorted(folder.iterdir()), strict=True
    ):
        image, labels = read(image).astype(np.float32), read(labels).astype(np.uint32)
        planes = (
            np.moveaxis(image, -1, 0)
            if image.shape[-1] == 3
            else image.reshape(-1, *image.shape[-2:])
        )
        channels = np.stack([without_spikes(np.ascontiguousarray(plane)) for plane in planes])
        sheets = packed(labels.reshape(-1, *labels.shape[-2:]))
        examples.append(Example(channels, sheets, np.ones(labels.shape[-2:], bool)))
    return [one for index, one in enumerate(examples) if not spare or index % 5 != 2]


@cache
def shapes(data, kind):
    """Samples of a built-in prior, or the outlines of spread cells."""
    if kind != "cells":
        return unit_shapes(builtin_prior(kind).sample(400))
    paths = sorted((data / "osteosarcoma/train/labels").iterdir())
    return unit_shapes([resample(o.points, 96) for p in paths for o in extract_contours(read(p))])


def varied_shapes(data, kind, random):
    """Shapes for one scene: of mixed sizes, stretched, and among nuclei some metaphase plates."""
    every = shapes(data, kind)
    alike = kind == "generic" and random.random() < 0.7
    chosen = random.integers(len(every), size=1 if alike else 40).repeat(40 if alike else 1)
    sizes = 2 ** random.normal(
        0, random.choice([0.12, 0.2, 0.3, 0.6], p=[0.3, 0.35, 0.25, 0.1]), 40
    )
    longer = 2 ** random.normal(
        0, random.choice([0, 0.15, 0.4]) * (kind in ("nuclei", "cells")), 40
    )
    rings = [
        every[i] * size * (by, 1 / by) for i, size, by in zip(chosen, sizes, longer, strict=True)
    ]
    if kind == "nuclei":
        for index in range(random.choice([0, 2, 8])):
            rings[index] = rings[index] * (0.9, random.uniform(0.25, 0.5))
    return rings


@cache
def invented(data, style, count, kind=None):
    """Scenes in one style. Those of whole cells have a second channel with the nuclei."""
    random, odds = np.random.default_rng([count, *style.encode()]), SHAPES_BY_STYLE[style]
    scenes = []
    for _ in range(count):
        own = kind or random.choice(list(odds), p=list(odds.values()))
        diameter = np.exp(random.uniform(*np.log((26, 48) if style in WHOLE_CELLS else (14, 48))))
        diameter *= 3 if random.random() < 0.1 else 1
        rings, marker = varied_shapes(data, own, random), style in WHOLE_CELLS and own != "worms"
        scenes.append(
            invent_scene(
                rings, diameter, SIDE, style, random, overlap=own == "worms", marker=marker
            )
        )
    return scenes


def grey(draw, sign=1, flipped=0.0, marker=None):
    """The crops in one channel: a mix of the colours, times `sign`, and sometimes inverted.

    With `marker`, a second channel is blank or, that often, the crop's own second one.
    """

    def changed(random):
        crop = draw(random)
        main = crop.image[0]
        if len(crop.image) == 3:
            main = np.tensordot(random.dirichlet([1, 1, 0.5]), crop.image, 1).astype(np.float32)
        planes = [main * (-sign if random.random() < flipped else sign)]
        if marker is not None:
            kept = len(crop.image) == 2 and random.random() < marker
            planes.append(crop.image[1] if kept else np.zeros_like(main))
        return replace(crop, image=np.stack(planes))

    return changed


def general(data, with_real):
    """The pool of the pretrained network, whose second input is for a nuclear marker."""
    parts = [
        (
            count,
            grey(
                crops_of(
                    invented(data, style, count), WORKING * (1.15 if style in WHOLE_CELLS else 1)
                ),
                -1 if style == "stain" else 1,
                0.12,
                0.65,
            ),
        )
        for style, count in COUNTS.items()
    ]
    if with_real:
        shares = {
            "nuclei": 300,
            "nuclei_mixed": 600,
            "histology": 450,
            "particles": 750,
            "rods": 60,
            "worms": 120,
        }
        for name, share in shares.items():
            sign, flipped = (
                -1 if name in ("histology", "worms") else 1,
                0.4 if name == "particles" else 0.1,
            )
            parts.append(
                (
                    share,
                    grey(
                        crops_of(real(data, name, spare=True), 35 if name == "worms" else WORKING),
                        sign,
                        flipped,
                        0,
                    ),
                )
            )
    return mixture(parts)


def masks(data):
    """The pool of the network that splits masks: real clumps, and some laid out from shapes."""
    shares = {"nuclei": 2, "nuclei_mixed": 2, "histology": 0.5, "rods": 0.3, "worms": 0.7}
    sources = [(share, real(data, name, spare=True)) for name, share in shares.items()]
    for kind, share in {
        "nuclei": 3,
        "generic": 0.5,
        "rods": 0.3,
        "worms": 0.5,
        "cells": 0.3,
    }.items():
        random = np.random.default_rng(0)
        stocks = (Stock(varied_shapes(data, kind, random), seed) for seed in range(int(share * 60)))
        sources.append((share, [clump for stock in stocks for clump in stock.clumps(2)]))
    return mixture(
        [(share, crops_of(list(map(as_mask, own)), WORKING, True)) for share, own in sources]
    )


def source(examples, sign=1, flipped=0.0, **options):
    return grey(crops_of(examples, WORKING, **options), sign, flipped)


def nuclei(data, **options):
    """Bright nuclei. Dark ones are found by inverting the image, so here they are no objects."""
    bright = mixture(
        [
            (22, source(real(data, "nuclei"), **options)),
            (28, source(real(data, "nuclei_mixed"), **options)),
            (24, source(real(data, "histology"), -1, **options)),
            (12, source(invented(data, "fluorescence", 900, "nuclei"), **options)),
            (2, source(invented(data, "stain", 100, "nuclei"), -1, **options)),
        ]
    )
    cells = source(invented(data, "cytoplasm", 150, "cells"), 1, 0.3, **options)
    worms = source(real(data, "worms"), 1, 0.5, **options)
    fields = [
        one
        for style in ("membranes", "phase", "stain")
        for one in invented(data, style, COUNTS[style])
    ]
    wells = mixture([(1, aperture(fields)), (1, overview(real(data, "worms")))])
    others = mixture(
        [(4, grey(bright, -1)), (2, cells), (3, worms), (4, wells), (4, speckled(blank))]
    )
    sparse = [
        one
        for one in invented(data, "fluorescence", 900, "nuclei")
        if one.labels.astype(bool).mean() < 0.1
    ]
    lone = close_up([one for one in sparse + real(data, "nuclei") * 4 if one.labels.any()])
    return mixture(
        [
            (82, bright),
            (10, speckled(source(sparse, **options))),
            (9, lone),
            (
                6,
                colony(
                    invented(data, "fluorescence", 900, "nuclei")
                    + real(data, "nuclei") * 20
                    + real(data, "nuclei_mixed") * 10
                ),
            ),
            (13, emptied(others)),
        ]
    )


def objects(data, **options):
    """Compact things of either polarity."""
    return mixture(
        [
            (62, source(real(data, "particles"), 1, 0.3, **options)),
            (15, source(invented(data, "relief", 350), 1, 0.3, **options)),
            (4, source(invented(data, "phase", 400), 1, 0.5, **options)),
            (3, source(invented(data, "membranes", 150), 1, 0.5, **options)),
            (6, source(invented(data, "fluorescence", 500), 1, 0.5, **options)),
            (6, source(real(data, "nuclei_mixed"), 1, 0.4, **options)),
            (4, source(real(data, "histology"), 1, 0.4, **options)),
        ]
    )


def strange(data):
    """All kinds of picture with their true labels, on which a model's confidence is made honest."""
    sets = [real(data, "particles"), real(data, "worms"), real(data, "rods")]
    sets += [invented(data, style, COUNTS[style]) for style in ("phase", "membranes", "cytoplasm")]
    shares = (4, 1.5, 0.5, 1, 2, 1)
    return mixture(
        [
            (share, source(one, 1, 0.5, turning=False))
            for share, one in zip(shares, sets, strict=True)
        ]
    )
