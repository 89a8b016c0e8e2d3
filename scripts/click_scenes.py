"""What the network that outlines clicks learns from: labelled images, and models' results."""

from collections import namedtuple

import numpy as np
import pool

import napari_gestalt as ng
from napari_gestalt.image.values import luminance
from napari_gestalt.image.zoom import nearest, zoom_for, zoomed
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.superpixels import rough_objects
from napari_gestalt.workflows.model import pretrained

Attempt = namedtuple("Attempt", "maps zoom diameter labels")
Scene = namedtuple("Scene", "channels truth attempts")

REAL = {
    "nuclei": ("nuclei", 1),
    "nuclei_mixed": ("nuclei", 1),
    "histology": ("nuclei", -1),
    "particles": ("objects", 1),
    "rods": ("rods", 1),
    "worms": ("worms", 1),
}
"""Each set's built-in model, and the sign with which that reads it."""
INVENTED = {
    "fluorescence": 80,
    "stain": 80,
    "phase": 220,
    "relief": 140,
    "membranes": 60,
    "cytoplasm": 180,
}
MISJUDGED = 0.3  # octaves by which the size of a rough attempt is off


def rough_attempt(network, channels, diameter, random):
    """A network's maps at about the right size, and their basins as objects."""
    diameter *= 2 ** random.normal(0, MISJUDGED)
    zoom, shape = zoom_for(pool.WORKING, diameter), channels.shape[1:]
    blank = np.zeros((network.channels - len(channels), *shape), np.float32)
    maps = network.maps(np.stack([zoomed(one, zoom) for one in (*channels, *blank)]))
    rows, columns = (
        nearest((np.arange(side) + 0.5) * zoom - 0.5, count)
        for side, count in zip(shape, maps.shape[1:], strict=True)
    )
    labels = rough_objects(maps)[rows][:, columns].astype(np.uint16)
    return Attempt(maps[:3].astype(np.float16), zoom, diameter, labels)


def real_scene(example, model, sign, random):
    """An image with what its built-in model makes of it, and what a less fitting one does."""
    image = example.image
    if len(image) == 3:
        image = np.stack([luminance(np.moveaxis(image, 0, -1)), image[0] - image[2]])
    channels, segmenter = np.float32(sign) * image, model.image_reader()
    reading = ng.Reading(Feed((0,)), example.diameter, 1)
    zoom = segmenter.zoom(example.diameter)
    maps = segmenter.evidence.maps(zoomed(channels[0], zoom)[None])[:3].astype(np.float16)
    labels = ng.segment(channels[0], model, reading=reading).labels.astype(np.uint16)
    other = ng.load("objects").image_reader().evidence
    rough = rough_attempt(other, channels[:1], example.diameter, random)
    return Scene(channels, example.labels, [Attempt(maps, zoom, example.diameter, labels), rough])


def invented_scene(example, style, random):
    channels = example.image * np.float32(-1 if style == "stain" else 1)
    given = [
        (pretrained("images"), channels),
        (ng.load("objects").segmenter.evidence, channels[:1]),
    ]
    attempts = [rough_attempt(*one, example.diameter, random) for one in given]
    return Scene(channels, example.labels, attempts)


def scenes_of(data, name):
    """The scenes of a set's train split, or of an invented style."""
    random = np.random.default_rng(list(name.encode()))
    if name in INVENTED:
        examples = pool.invented(data, name, INVENTED[name])
        return [invented_scene(one, name, random) for one in examples if one.labels.any()]
    model, sign = REAL[name]
    examples = [one for one in pool.real(data, name) if one.labels.any()]
    return [real_scene(one, ng.load(model), sign, random) for one in examples]
