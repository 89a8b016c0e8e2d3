"""Where the cells around seeds end, and what parts them: from a stain alone, or from a model."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_gestalt.arrays import Floats, Mask
from napari_gestalt.evidence.maps import BOUNDARY, FOREGROUND
from napari_gestalt.surfaces.seeded.seeds import Seeds, enlarged

SMOOTHING = 0.8  # working pixels of blur against noise
GROUND_SHARE = 15  # percentile of the surroundings that is taken for the ground's brightness
SURROUNDINGS = 10  # nuclei across which that is done
DARK = (0.03, 0.14, 0.25)
"""Edges count by their ratio to the brightness plus this share of a typical cell's: the least, a
first guess, and the most. On a clean ground a cell's dim margin then outweighs its bright body."""
HAZE = 1.5  # that share, in interquartile ranges of the ground around cells
DIMMEST = 0.1  # of a typical cell's brightness, below which all of a hazy ground is ground
NOISE = 2.0  # deviations of the blurred noise, below which all is ground
EDGE_POWER = 3  # of the gradient, by which a pixel has a say in the threshold
EDGE_REACH = 0.5  # nuclei over which edges set the threshold
OVERALL = 0.3  # weight of the whole image's threshold, against edges of average strength nearby
EDGE = 0.8  # times the typical gradient in the cytoplasm, at which an edge passes a quarter
LEAK = 0.005  # what passes the strongest barrier
WALLED = 2.0  # times the brightness inside from which the borders between cells are membranes
WALL = 0.4  # of a typical membrane's brightness, at which it passes 1 / e
WALL_LEAK = 5e-4  # what passes the brightest membrane
FOREGROUND_FROM = 0.4  # the network's chance of foreground at which it has no say
NUCLEAR = 0.5  # correlation with the seeds from which a channel shows the nuclei themselves


class Cues(NamedTuple):
    """Maps on the seeds' working grid.

    Attributes
    ----------
    figure
        Above 0 where a cell may be.
    passage
        Geiger's 1 - e(k): near 0 on a barrier, and 1 where nothing parts cells.
    walled
        Whether the ground looks like the inside of a cell, so that only barriers keep it out.
    """

    figure: Floats
    passage: Floats
    walled: bool = False

    def joined(self, other: "Cues") -> "Cues":
        """Both have a say in the figure, and either's barriers hold."""
        return self._replace(
            figure=self.figure + other.figure, passage=self.passage * other.passage
        )


def cell_channel(channels: list[Floats], seeds: Seeds) -> int:
    """The channel whose brightness depends most on the distance from the seeds, bar their own."""
    inside, outside = seeds.numbered > 0, seeds.distance > seeds.diameter / 8
    shells = np.minimum(seeds.distance[outside] / seeds.diameter * 4, 12).astype(int)
    nuclear, explained = [], []
    for channel in channels:
        soft = seeds.blurred(channel, SMOOTHING)
        values = soft[outside] - soft[outside].mean() if outside.any() else np.zeros(0)
        between = (np.bincount(shells, values) ** 2 / np.maximum(np.bincount(shells), 1)).sum()
        explained.append(between / max(float(values @ values), 1e-30))
        spread = soft.std() * inside.std()
        nuclear.append(((soft - soft.mean()) * inside).mean() / spread if spread else 0)
    if max(nuclear) > NUCLEAR:
        explained[int(np.argmax(nuclear))] = 1e-9
    return int(np.argmax(explained))


def stain_cues(stain: Floats, seeds: Seeds) -> Cues:
    """From a channel that shows the cytoplasm, or the membranes."""
    soft = seeds.blurred(stain, SMOOTHING)
    light = soft - _ground(soft, seeds)
    noise = max(_noise(stain, seeds), 1e-6 * float(np.ptp(stain)), 1e-30)
    near = seeds.distance <= seeds.diameter / 4
    cell = max(_typical(light, near, seeds, 0.75), noise)
    wall = _wall_brightness(light, seeds)
    if wall > WALLED * max(_typical(light, near, seeds, 0.5), NOISE * noise):
        passage = np.exp(-((light.clip(0) / np.float32(WALL * wall)) ** 2)) + np.float32(WALL_LEAK)
        return Cues(np.ones_like(light), passage, walled=True)

    light, noise = light / np.float32(cell), noise / cell
    first = _figure(light, DARK[1], noise, seeds)[0]
    ground = light[(first < 0) & (seeds.distance < 3 * seeds.diameter)]
    haze = HAZE * np.ptp(np.quantile(ground, [0.25, 0.75])) if len(ground) else DARK[1]
    figure, edges = _figure(light, float(np.clip(haze, DARK[0], DARK[2])), noise, seeds)
    around = (seeds.distance > 1) & (seeds.distance < seeds.diameter / 2 + 1)
    usual = float(np.median(edges[around])) if around.any() else 0
    return Cues(figure, _passage(edges / (EDGE * usual + 1e-3)))


def network_cues(maps: Floats) -> Cues:
    """From a model's maps on the working grid."""
    apart = 1 - maps[BOUNDARY].clip(0, 1)
    return Cues(maps[FOREGROUND] - np.float32(FOREGROUND_FROM), apart**2 + np.float32(2 * LEAK))


def _figure(light: Floats, dark: float, noise: float, seeds: Seeds) -> tuple[Floats, Floats]:
    """The log ratio of each pixel to its threshold, and the edges, in a typical cell's light."""
    ratio = np.log(light.clip(0) + dark)
    edges = seeds.gradient(ratio, SMOOTHING)
    floor = np.log(max(min(DIMMEST, dark), NOISE * noise) + dark)
    return (ratio - np.maximum(_threshold(ratio, edges, seeds), floor)).astype(np.float32), edges


def _passage(barrier: Floats) -> Floats:
    return np.asarray(LEAK + (1 + barrier**2) ** -2.0, np.float32)


def _ground(soft: Floats, seeds: Seeds) -> Floats:
    """The ground's brightness, which may change slowly."""
    factors = np.maximum(seeds.diameter / seeds.steps, 1).astype(int)
    some = soft[tuple(slice(None, None, factor) for factor in factors)]
    low = ndimage.percentile_filter(
        some, GROUND_SHARE, np.minimum(SURROUNDINGS + 1, some.shape) | 1
    )
    return enlarged(ndimage.gaussian_filter(low, 2), factors)[tuple(map(slice, soft.shape))]


def _noise(stain: Floats, seeds: Seeds) -> float:
    """The deviation that pixel noise has after the blur."""
    steps = np.abs(np.diff(stain, axis=-1)) if stain.shape[-1] > 1 else np.zeros(1)
    kept = np.minimum(seeds.steps / (2 * np.sqrt(np.pi) * SMOOTHING), 1).prod()
    return float(1.05 * np.median(steps) * np.sqrt(kept))


def _typical(values: Floats, where: Mask, seeds: Seeds, quantile: float) -> float:
    """The median over the seeds of a quantile of their own pixels `where`."""
    owners, chosen = seeds.nearest[where], values[where]
    counts = np.bincount(owners)
    counts = counts[counts > 0]
    ranks = np.cumsum(counts) - counts + (quantile * (counts - 1)).astype(int)
    return float(np.median(chosen[np.lexsort((chosen, owners))[ranks]]))


def _wall_brightness(light: Floats, seeds: Seeds) -> float:
    """How bright a wall most ways out of a typical seed must cross, to the next seed or afar."""
    from skimage.segmentation import find_boundaries, watershed

    markers = np.where(seeds.distance > 3 * seeds.diameter, len(seeds.ids) + 1, seeds.numbered)
    basins = watershed(light, markers)
    walls = find_boundaries(basins) & (basins <= len(seeds.ids))
    return _typical(light, walls, seeds, 0.25) if walls.any() else 0


def _threshold(ratio: Floats, edges: Floats, seeds: Seeds) -> Floats:
    """At each pixel, the brightness halfway up the strongest edges nearby."""
    say, near = edges**EDGE_POWER + np.float32(1e-12), seeds.distance < 2 * seeds.diameter
    weight, overall = OVERALL * say[near].mean(), np.average(ratio[near], weights=say[near])
    reach = EDGE_REACH * seeds.diameter
    total = seeds.blurred(say * ratio, reach) + weight * overall
    return np.asarray(total / (seeds.blurred(say, reach) + weight))
