"""Refit the energy of candidates in 3D, which all models share. Run fit_models.py first.

usage: python scripts/fit_volume_energy.py DATA

DATA holds `embryos/train/images` and `embryos/train/labels`. Candidates come from invented volumes
and their masks, and from the embryos as the default model reads them and as one learned from them
does.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import napari_gestalt as ng
from napari_gestalt.compute import silent
from napari_gestalt.contours.regions import best_overlap
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.volumes.detections import scene_of
from napari_gestalt.surfaces.volumes.lattice import resized
from napari_gestalt.surfaces.volumes.reading import VolumeReading, read_volume
from napari_gestalt.surfaces.volumes.scene import FITTED, solids_of
from napari_gestalt.surfaces.volumes.sections import channels_of
from napari_gestalt.training.fit_energy import fit_energy
from napari_gestalt.training.textures import spread
from napari_gestalt.training.volumes import invent_volume

CREDIT = "Fitted on invented volumes and on BBBC050, Tokuoka et al. 2020, CC BY 3.0."
INVENTED, STEPS = 100, 3000
MOST_UNIONS = 250  # of one volume


def invented(index, model):
    """A scene and its true labels. Every fifth is a mask to divide, and its sizes are misjudged."""
    random = np.random.default_rng([index, 14])
    diameter, stretch = spread(random, 12, 26), spread(random, 1, 3.5)
    shape = int(random.uniform(1.2, 4) * diameter / stretch), int(5 * diameter), int(5 * diameter)
    image, labels = invent_volume(
        shape,
        diameter,
        stretch,
        random,
        crowding=random.uniform(0.1, 1.2),
        variety=random.uniform(0.05, 0.22),
        flaws=random.random(),
    )
    misjudged = 2 ** random.normal([-0.25, -0.15], 0.2)
    reading = VolumeReading(Feed((0,)), diameter * misjudged[0], 1, "", stretch * misjudged[1])
    segmenter, clumps = model.segmenter, None
    if index % 5 < 2:
        clumps = (labels > 0).astype(np.int32)
    if index % 5 == 0:
        segmenter, image = model.splitter, clumps.astype(np.float32)
    elif index % 10 == 1:
        clumps = None
    scene = scene_of(image[None], segmenter, reading, clumps)
    return scene, resized(labels, reading.zooms(segmenter.working))


def real(image, labels, model):
    channels, segmenter = channels_of(image), model.segmenter
    reading = read_volume(segmenter, image, channels, None, silent)
    scene = scene_of(channels, segmenter, reading)
    return scene, resized(labels.pixels, reading.zooms(segmenter.working))


def graded(scene, labels, prior):
    """The terms of every supervoxel and of some unions, and their overlaps with true objects."""
    candidates, truth = scene.candidates, solids_of(labels)[0]
    counts = np.diff(candidates.members.indptr)
    order = np.argsort(counts + 2 * np.random.default_rng(0).random(len(counts)) * (counts > 1))
    regions = candidates[order[: np.count_nonzero(counts == 1) + MOST_UNIONS]]
    return scene.terms(regions, prior), best_overlap(regions, truth)


def fitted(parts):
    terms = {name: np.concatenate([own[name] for own, _ in parts]) for name in parts[0][0]}
    return fit_energy(terms, np.concatenate([overlap for _, overlap in parts]), STEPS, 0)


def save(energy):
    FITTED.write_text(json.dumps({"credit": CREDIT, **energy.to_dict()}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    split, default = parser.parse_args().data / "embryos" / "train", ng.load("nuclei")
    images = [ng.read_image(path) for path in sorted((split / "images").iterdir())]
    labels = [ng.read_labels(path) for path in sorted((split / "labels").iterdir())]
    scenes = [(*invented(index, default), default.prior) for index in range(INVENTED)]
    for model in (default, ng.learn(labels, images)):
        scenes += [(*real(*pair, model), model.prior) for pair in zip(images, labels, strict=True)]
    save(fitted([graded(*one) for one in scenes if len(one[0].candidates)]))
