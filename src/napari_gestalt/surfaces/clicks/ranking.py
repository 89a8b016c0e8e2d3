"""A model's own candidates at a click, and the energy that ranks all the guesses there."""

import json
from dataclasses import replace
from functools import cache

import numpy as np

from napari_gestalt.arrays import Floats, Mask, Reals
from napari_gestalt.contours.regions import depth_inside, from_lists, window
from napari_gestalt.evidence.polar.grid import RADII, read
from napari_gestalt.evidence.polar.network import CLICKED
from napari_gestalt.evidence.polar.views import Known, Maps
from napari_gestalt.perceptron import logistic
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.clicks.canvas import box_around, ends_of
from napari_gestalt.surfaces.clicks.guesses import Guess, Lattice, one_piece
from napari_gestalt.surfaces.clicks.prediction import FITTED, Prediction
from napari_gestalt.surfaces.energy import Energy
from napari_gestalt.surfaces.layers import MARGIN, diffuse_layer
from napari_gestalt.surfaces.scene import Scene
from napari_gestalt.surfaces.segmenter import Segmenter

MOST = 5  # of a model's candidates: those that agree best with the polar network
NEAR_FRAME = 8  # rings within which a click lies on the edge of the image: 2 pixels
SURE = 6.0  # log-odds beyond which a model is no surer


@cache
def click_energy() -> Energy:
    """Given that some object lies at a click: its outlines' order, and the odds against each."""
    return Energy.from_dict(json.loads((FITTED / "energy.json").read_bytes()))


def candidates_at(scene: Scene, maps: Maps, prediction: Prediction, point: Reals) -> list[Guess]:
    """Some of a scene's candidates that hold a point, each with its own diffusion."""
    height, width = shape = scene.zones.shape
    pixel = np.rint(maps.places(point)).clip(0, np.subtract(shape, 1)).astype(int)
    if not scene.superpixels[*pixel]:
        return []
    spot = np.zeros(shape, np.float32)
    spot[*pixel] = 1
    candidates = scene.candidates.touching(spot > 0)
    seen = np.nonzero(scene.superpixels)
    places = (np.transpose(seen) + 0.5) / maps.zoom - 0.5 + maps.corner
    spot[seen] = logistic(prediction.at(places.T)[CLICKED])
    both = candidates.count(spot)
    regions = candidates[np.argsort(-both / (candidates.areas + spot.sum() - both))[:MOST]]
    guesses = []
    for pixels in np.split(regions.indices, regions.indptr[1:-1]) if regions.nnz else ():
        mask, top, left = window(pixels, height, width, MARGIN)
        field = diffuse_layer(mask, top, left, scene.weights)
        corner = (np.array([top, left]) + 0.5) / maps.zoom - 0.5 + maps.corner
        lattice = Lattice(corner, np.full(2, 1 / maps.zoom), field.shape)
        guesses.append(Guess(one_piece(field, tuple(pixel - (top, left))), lattice))
    return guesses


def judged(guesses: list[Guess], scene: Scene, maps: Maps, model: Segmenter, prior: Prior) -> Reals:
    """The (2, n) log-odds of a good outline and of a match, by a model's evidence and prior."""
    shape, found = scene.zones.shape, []
    for guess in guesses:
        lattice = guess.lattice
        last = lattice.corner + lattice.steps * np.subtract(lattice.shape, 1)
        box = box_around(maps.places(lattice.corner), maps.places(last), shape)
        places = (np.mgrid[box].T + 0.5) / maps.zoom - 0.5 + maps.corner
        values = guess.at(places.T)
        pixels = np.argwhere((values > 0) | (values == values.max())) + ends_of(box)[0]
        found.append(pixels[:, 0] * shape[1] + pixels[:, 1])
    regions = from_lists(np.concatenate(found), np.cumsum([0, *map(len, found)]), scene.zones.size)
    return (-model.energy.outputs(scene.terms(regions, prior))).clip(-SURE, SURE)


def on_cells(guesses: list[Guess], prediction: Prediction) -> tuple[Mask, Reals]:
    """Each guess on the cells of the polar grid, and those cells' areas."""
    grid = prediction.grids[0]
    areas = RADII[:, None] ** 2 * grid.within(prediction.shape) + 1e-9
    return np.array([guess.at(grid.places) > 0 for guess in guesses]).reshape(
        -1, areas.size
    ), areas.ravel()


def click_terms(guesses: list[Guess], prediction: Prediction, known: Known) -> dict[str, Reals]:
    """The terms of each guess that come from the polar network, the click and the labels."""
    grid, (masks, areas) = prediction.grids[0], on_cells(guesses, prediction)
    chance = logistic(prediction.at(grid.places)[CLICKED]).ravel()
    chance = np.where(chance > 0.02, chance, 0) * areas  # Far cells are large, and never quite 0.
    size, both, expected = masks @ areas + 1e-9, masks @ chance, chance.sum() + 1e-9
    ids, under = grid.nearest(known.labels).ravel(), known.labels[*np.rint(grid.centre).astype(int)]
    own, others = areas * ((ids == under) & (ids > 0)), areas * ((ids != under) & (ids > 0))
    overlap, beyond = both / (size + expected - both), np.tanh(np.log(size / expected))
    depths = [depth_inside(np.pad(one.field > 0, 1).view(np.uint8)) for one in guesses]
    places = [(grid.centre - one.lattice.corner) / one.lattice.steps + 1 for one in guesses]
    return {
        "overlap": overlap,
        "best overlap": np.full(len(size), overlap.max()),
        "beyond the expected size": beyond,
        "off the expected size": abs(beyond),
        "beyond it, in doubt": beyond * (1 - overlap.max()),
        "beyond it, in a result": beyond * (ids > 0).any(),
        "beyond it, at the frame": beyond * (not grid.within(prediction.shape)[:NEAR_FRAME].all()),
        "size in pixels": np.log(size + 1),
        "central": np.array(
            [
                read(d[None], p[:, None]).item() / d.max()
                for d, p in zip(depths, places, strict=True)
            ]
        ),
        "on neighbours": masks @ others / size,
        "as it was": masks @ own / (size + own.sum() - masks @ own),
    }


def ranked(guesses: list[Guess], terms: dict[str, Reals]) -> list[Guess]:
    """The guesses with their confidence, in the order of their energy."""
    order, match = click_energy().outputs(terms)
    chances: Floats = logistic(-match)
    return [replace(guesses[i], confidence=float(chances[i])) for i in np.argsort(order)]
