"""The terms of a candidate's energy in 3D: evidence, size, and the shapes of its sections."""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel, kernel
from napari_gestalt.contours import Points
from napari_gestalt.contours.regions import Regions, main_ring
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND
from napari_gestalt.prior import Prior
from napari_gestalt.surfaces.terms import CONTACT_TERMS, contact_terms
from napari_gestalt.surfaces.volumes.sections import DISSENT
from napari_gestalt.surfaces.volumes.supervoxels import NEIGHBOURS

INSIDE_TERMS = (
    *("size", "flatness", "elongation", "depth", "fullness", "figure", "best figure", "core"),
    *("best core", "core misfit", "dissent", "inner contact", "best inner contact", "inner dip"),
)
BORDER_TERMS = ("surface", *CONTACT_TERMS, "contrast", "sharpness", "dip", "brighter neighbour")
PRIOR_TERMS = ("prior: least", "prior: middle", "prior: most")
NAMES = INSIDE_TERMS + BORDER_TERMS
BEYOND = 2  # voxels outside a border at which its surroundings are read

Window = NDArray[np.uint8]


def measure(
    candidates: Regions, brightness: Floats, maps: Floats, diameter: float, prior: Prior
) -> dict[str, Floats]:
    """Every term, for each of at least one candidate."""
    values, rings = _measure_all(candidates.indices, candidates.indptr, brightness, maps)
    terms = dict(zip(NAMES, values.T, strict=True))
    terms["size"] = np.log(terms["size"] / (np.pi / 6 * diameter**3))
    energies = np.sort(_against_examples(rings, prior).reshape(-1, 3), axis=1)
    return terms | dict(zip(PRIOR_TERMS, energies.T, strict=True))


def _against_examples(rings: list[Points], prior: Prior) -> Floats:
    """Each outline's energy above the median example's, in units of the examples' spread."""
    if prior.percentiles is None:
        return np.zeros(len(rings), np.float32)
    low, middle, high = np.quantile(prior.percentiles, [0.1, 0.5, 0.9])
    excess = (prior.total_energies(rings) - middle) / max(high - low, 1e-6)
    return np.arcsinh(excess).astype(np.float32)


@kernel
def window(
    voxels: NDArray[np.int32], shape: tuple[int, int, int], margin: int | np.int64
) -> tuple[Window, tuple[int, int, int]]:
    """Voxels in raster order as a mask with a margin, as far as the volume goes, and its corner."""
    _, rows, columns = shape
    places = np.empty((3, len(voxels)), np.int32)
    for i, voxel in enumerate(voxels):
        line = voxel // np.int32(columns)
        places[0, i] = line // np.int32(rows)
        places[1, i], places[2, i] = line - places[0, i] * rows, voxel - line * columns
    low = [max(places[axis].min() - margin, 0) for axis in range(3)]
    sides = [min(places[axis].max() + margin + 1, shape[axis]) - low[axis] for axis in range(3)]
    mask = np.zeros((sides[0], sides[1], sides[2]), np.uint8)
    for i in range(len(voxels)):
        mask[places[0, i] - low[0], places[1, i] - low[1], places[2, i] - low[2]] = 1
    return mask, (low[0], low[1], low[2])


@kernel
def _measure_all(
    voxels: NDArray[np.int32], starts: NDArray[np.int32], image: Floats, maps: Floats
) -> tuple[Floats, list[Points]]:
    values, rings = np.zeros((len(starts) - 1, len(NAMES)), np.float32), []
    for i in range(len(starts) - 1):
        mask, (z, y, x) = window(voxels[starts[i] : starts[i + 1]], image.shape, np.int64(BEYOND))
        depth, rows, columns = mask.shape
        light = image[z : z + depth, y : y + rows, x : x + columns]
        own = maps[:, z : z + depth, y : y + rows, x : x + columns]
        centre, spread = _moments(mask)
        inside = _inside(mask, light, own, centre, spread)
        row = (*inside[2:], *_border(mask, light, own, inside[0], inside[1], inside[2]))
        for j in range(len(NAMES)):
            values[i, j] = row[j]
        rings.append(_ring_near(mask, centre[0]))
        rings.append(_ring_near(mask.transpose(1, 0, 2), centre[1]))
        rings.append(_ring_near(mask.transpose(2, 0, 1), centre[2]))
    return values, rings


@kernel
def _ring_near(sections: Window, middle: float) -> Points:
    """The outline of the section nearest to the middle, without the lattice's staircase."""
    index = int(middle + 0.5)
    while not sections[index].any():  # The middle of an object in two pieces may lie between them.
        index -= 1
    ring = main_ring(np.ascontiguousarray(sections[index]))
    count = len(ring)
    for _ in range(3 if count > 12 else 0):
        last = ring.copy()
        for i in range(count):
            for axis in range(2):
                around = last[i - 1, axis] + last[(i + 1) % count, axis]
                ring[i, axis] = 0.5 * last[i, axis] + 0.25 * around
    return ring


@fast_kernel
def _moments(mask: Window) -> tuple[tuple[float, float, float], NDArray[np.float64]]:
    """The centre and the covariance."""
    n = sz = sy = sx = zz = yy = xx = zy = zx = yx = 0.0
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            for x in range(mask.shape[2]):
                if mask[z, y, x]:
                    n, sz, sy, sx = n + 1, sz + z, sy + y, sx + x
                    zz, yy, xx = zz + z * z, yy + y * y, xx + x * x
                    zy, zx, yx = zy + z * y, zx + z * x, yx + y * x
    centre, sums = (sz / n, sy / n, sx / n), ((zz, zy, zx), (zy, yy, yx), (zx, yx, xx))
    spread = np.empty((3, 3))
    for i in range(3):
        for j in range(3):
            spread[i, j] = sums[i][j] / n - centre[i] * centre[j] + (i == j) / 12
    return centre, spread


@fast_kernel
def _inside(
    mask: Window,
    image: Floats,
    maps: Floats,
    centre: tuple[float, float, float],
    spread: NDArray[np.float64],
) -> tuple[float, ...]:
    """The mean brightness and its deviation, then INSIDE_TERMS."""
    axes, inverse = np.linalg.eigvalsh(spread), np.linalg.inv(spread) / 5
    n = light = light2 = figure = best_figure = core = best_core = misfit = dissent = 0.0
    inner = best_inner = middle = middle_light = 0.0
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            for x in range(mask.shape[2]):
                if not mask[z, y, x]:
                    continue
                a, b, c = z - centre[0], y - centre[1], x - centre[2]
                radius = inverse[0, 0] * a * a + inverse[1, 1] * b * b + inverse[2, 2] * c * c
                radius += 2 * (
                    inverse[0, 1] * a * b + inverse[0, 2] * a * c + inverse[1, 2] * b * c
                )
                deep = max(1 - np.sqrt(abs(radius)), 0.0)
                f, k, t = (
                    maps[FOREGROUND, z, y, x],
                    maps[DISTANCE, z, y, x],
                    maps[BOUNDARY, z, y, x],
                )
                value = float(image[z, y, x])
                n, light, light2 = n + 1, light + value, light2 + value * value
                figure, best_figure = figure + f, max(best_figure, f)
                core, best_core, misfit = core + k, max(best_core, k), misfit + (k - deep) ** 2
                dissent += maps[DISSENT, z, y, x]
                middle, middle_light = middle + deep**3, middle_light + deep**3 * value
                if deep > 0.4:
                    inner, best_inner = inner + t * t, max(best_inner, t)
    deviation = np.sqrt(abs(light2 / n - (light / n) ** 2)) + 1e-9
    return (
        light / n,
        deviation,
        n,
        np.log(axes[1] / axes[0]),
        np.log(axes[2] / axes[1]),
        np.log(2 * spread[0, 0] / (spread[1, 1] + spread[2, 2])),
        np.log(1.02 - min(n / (4 * np.pi / 3 * np.sqrt(125 * axes[0] * axes[1] * axes[2])), 1.0)),
        -np.log(1.01 - figure / n),
        -np.log(1.002 - best_figure),
        core / n,
        best_core,
        np.log(misfit / n + 1e-3),
        dissent / n,
        np.log(inner / n + 1e-4),
        best_inner,
        np.arcsinh((middle_light - middle * light / n) / (middle + 1e-9) / deviation),
    )


@fast_kernel
def _border(
    mask: Window, image: Floats, maps: Floats, light: float, deviation: float, size: float
) -> tuple[float, ...]:
    """BORDER_TERMS, from each pair of a voxel inside and its neighbour outside."""
    depth, rows, columns = mask.shape
    n = framed = touching = unseen = core = best_core = drop = sharp = dip = brighter = 0.0
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if not mask[z, y, x]:
                    continue
                for dz, dy, dx in NEIGHBOURS:
                    s, r, c = z + dz, y + dy, x + dx
                    if not (0 <= s < depth and 0 <= r < rows and 0 <= c < columns):
                        framed += 1
                    elif not mask[s, r, c]:
                        far_s, far_r = min(max(s + dz, 0), depth - 1), min(max(r + dy, 0), rows - 1)
                        far_c = min(max(c + dx, 0), columns - 1)
                        beyond, k = maps[FOREGROUND, far_s, far_r, far_c], maps[DISTANCE, s, r, c]
                        contact = max(maps[BOUNDARY, z, y, x], maps[BOUNDARY, s, r, c])
                        n, touching = n + 1, touching + beyond
                        unseen += beyond * maps[FOREGROUND, s, r, c] * (1 - contact)
                        core, best_core = core + k * k, max(best_core, k)
                        outside = image[far_s, far_r, far_c] - light
                        drop, brighter = drop - outside, brighter + max(outside, 0.0)
                        sharp += image[z, y, x] - image[s, r, c]
                        dip += beyond * (image[z, y, x] + image[s, r, c] - 2 * light)
    n = max(n, 1)
    unit = deviation + abs(drop) / n
    return (
        np.log((n + framed) / size ** (2 / 3)),
        *contact_terms(n, framed, touching, unseen, core, best_core),
        np.arcsinh(drop / n / deviation),
        np.arcsinh(3 * sharp / n / unit),
        np.arcsinh(3 * dip / (touching + 1) / unit),
        np.log(brighter / n / unit + 0.01),
    )
