"""The terms of a candidate's energy that come from its size and the evidence."""

import numpy as np
from numpy.typing import NDArray

from napari_gestalt.arrays import Floats
from napari_gestalt.compute import fast_kernel, inner_kernel, kernel
from napari_gestalt.contours import Points
from napari_gestalt.contours.regions import (
    Regions,
    areas,
    depth_inside,
    main_ring,
    some_pixels,
    window,
)
from napari_gestalt.evidence.maps import BOUNDARY, DISTANCE, FOREGROUND, SIZE, UNIT_DIAMETER
from napari_gestalt.surfaces.brightness import QUIET, Brightness
from napari_gestalt.surfaces.entropy import entropy
from napari_gestalt.surfaces.layers import MARGIN, diffuse_layer

DOUBT = entropy(np.linspace(0, 1, 257, dtype=np.float32))
"""The entropy at each step of |P|."""

ENTROPY_TERMS = ("entropy", "entropy per border", "moved by diffusion")
"""They add nothing to the others, and are only measured for a stored energy that names them."""
INSIDE_TERMS = (
    *("width", "elongation", "figure", "best figure", "core", "best core", "core misfit"),
    *("core scatter", "contact", "best inner contact", "inner contact", "texture"),
)
CONTACT_TERMS = (
    *("cut by frame", "touching", "unseen border", "unseen contact"),
    *("core on border", "best core on border"),
)
BORDER_TERMS = ("border length", *CONTACT_TERMS, "figure step", "contrast", "sharpness", "dip")
SIZE_TERMS = ("size misfit", "size scatter", "size in pixels")
NAMES = INSIDE_TERMS + BORDER_TERMS


def measure(
    candidates: Regions,
    brightness: Brightness,
    maps: Floats,
    diameter: float,
) -> tuple[dict[str, Floats], list[Points]]:
    """Each candidate's terms but the prior's, and its outline for the prior to judge."""
    pixels, starts, size = candidates.indices, candidates.indptr, areas(candidates)
    values, rings = _measure_all(pixels, starts, brightness.fine, maps)
    terms = dict(zip(NAMES, values.T, strict=True))
    terms["width"] = np.log(terms["width"] / diameter)
    terms["size"] = np.log(size / (np.pi / 4 * diameter**2))
    terms["border length"] = np.log(terms["border length"] / np.sqrt(size))
    unit = brightness.range_at(some_pixels(candidates, maps.shape[2]))
    step = np.abs(terms["contrast"]) + QUIET * unit
    for name in ("texture", "sharpness", "dip"):
        terms[name] = np.arcsinh(3 * terms[name] / step)
    terms["contrast"] = np.arcsinh(terms["contrast"] / (QUIET * unit))
    told, own = maps[SIZE].take(pixels), np.log2(np.sqrt(4 / np.pi * size) / UNIT_DIAMETER)
    mean, square = (np.add.reduceat(v, starts[:-1]) / size for v in (told, told * told))
    misfit, scatter = np.arcsinh(4 * (own - mean)), np.log(np.abs(square - mean**2) + 1e-3)
    return terms | dict(zip(SIZE_TERMS, (misfit, scatter, own), strict=True)), rings


@kernel
def _measure_all(
    pixels: NDArray[np.int32],
    starts: NDArray[np.int32],
    image: Floats,
    maps: Floats,
) -> tuple[Floats, list[Points]]:
    height, width = image.shape
    values, rings = np.zeros((len(starts) - 1, len(NAMES)), np.float32), []
    for i in range(len(starts) - 1):
        own = pixels[starts[i] : starts[i + 1]]
        mask, top, left = window(own, height, width, np.int64(MARGIN))
        inside = _inside(mask, top, left, image, maps)
        border = _border(mask, top, left, image, maps, inside[0])
        row = (*inside[1:], *border)
        for j in range(len(NAMES)):
            values[i, j] = row[j]
        rings.append(main_ring(mask))
    return values, rings


def entropy_terms(candidates: Regions, weights: Floats) -> dict[str, Floats]:
    """`ENTROPY_TERMS`, from each candidate's own diffusion."""
    values = _diffuse_all(candidates.indices, candidates.indptr, weights, DOUBT)
    return dict(zip(ENTROPY_TERMS, values, strict=True))


@kernel
def _diffuse_all(
    pixels: NDArray[np.int32], starts: NDArray[np.int32], weights: Floats, doubt: Floats
) -> Floats:
    values = np.zeros((len(ENTROPY_TERMS), len(starts) - 1), np.float32)
    for i in range(len(starts) - 1):
        own = pixels[starts[i] : starts[i + 1]]
        mask, top, left = window(own, weights.shape[1], weights.shape[2], np.int64(MARGIN))
        bits, moved, sides = _doubt(mask, diffuse_layer(mask, top, left, weights), doubt)
        values[0, i], values[1, i], values[2, i] = bits / len(own), bits / sides, moved / len(own)
    return values


@fast_kernel
def _doubt(mask: NDArray[np.uint8], field: Floats, doubt: Floats) -> tuple[float, ...]:
    """The layer's summed entropy, the pixels on which it and the mask differ, and the perimeter."""
    bits, moved, sides, last = 0.0, 0.0, 0.0, len(doubt) - 1
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            bits += doubt[min(int(abs(field[y, x]) * last + 0.5), last)]
            moved += (field[y, x] > 0) != (mask[y, x] > 0)
            if mask[y, x]:
                sides += 2 * (not (y and mask[y - 1, x])) + 2 * (not (x and mask[y, x - 1]))
    return bits, moved, sides


@fast_kernel
def _inside(
    mask: NDArray[np.uint8], top: int, left: int, image: Floats, maps: Floats
) -> tuple[float, ...]:
    """The mean brightness, then INSIDE_TERMS."""
    depth = depth_inside(mask)
    n = light = light2 = sy = sx = syy = sxx = sxy = deepest = d = d2 = core_d = 0.0
    figure = best_figure = core = core2 = best_core = contact = inner = best_inner = 0.0
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                r, c, deep = np.uintp(top + y), np.uintp(left + x), depth[y, x] - 0.5
                f, k, t = maps[FOREGROUND, r, c], maps[DISTANCE, r, c], maps[BOUNDARY, r, c]
                n, light, light2 = n + 1, light + image[r, c], light2 + float(image[r, c]) ** 2
                sy, sx, syy, sxx, sxy = sy + y, sx + x, syy + y * y, sxx + x * x, sxy + x * y
                deepest, d, d2 = max(deepest, deep), d + deep, d2 + deep * deep
                figure, best_figure, contact = figure + f, max(best_figure, f), contact + t
                core, core2, core_d = core + k, core2 + k * k, core_d + k * deep
                best_core = max(best_core, k)
                if deep > 2:
                    inner, best_inner = inner + t * t, max(best_inner, t)
    vy, vx, vxy = syy / n - (sy / n) ** 2, sxx / n - (sx / n) ** 2, sxy / n - sx * sy / n**2
    spread = np.sqrt((vy - vx) ** 2 + 4 * vxy**2)
    misfit = (core2 - 2 * core_d / deepest + d2 / deepest**2) / n
    return (
        light / n,
        2 * deepest,
        np.log((vy + vx + spread + 1) / (vy + vx - spread + 1)),
        -np.log(1.01 - figure / n),
        -np.log(1.002 - best_figure),
        core / n,
        best_core,
        np.log(abs(misfit) + 1e-3),
        np.log(abs(1 - core_d**2 / (core2 * d2 + 1e-9)) + 2e-3),
        contact / n,
        best_inner,
        np.log(inner + 0.05),
        np.sqrt(abs(light2 / n - (light / n) ** 2)),
    )


@fast_kernel
def _border(
    mask: NDArray[np.uint8], top: int, left: int, image: Floats, maps: Floats, light: float
) -> tuple[float, ...]:
    """BORDER_TERMS, from each pair of a pixel inside and its neighbour outside."""
    height, width = mask.shape
    n = framed = touching = unseen = core = best_core = step = outside = sharp = dip = 0.0
    for y in range(height):
        for x in range(width):
            if not mask[y, x]:
                continue
            within = 0 < y < height - 1 and 0 < x < width - 1
            if within and mask[y - 1, x] & mask[y + 1, x] & mask[y, x - 1] & mask[y, x + 1]:
                continue
            for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                if not (0 <= y + dy < height and 0 <= x + dx < width):
                    framed += 1
                elif not mask[y + dy, x + dx]:
                    r, c = top + y, left + x
                    far_r = top + min(max(y + 3 * dy, 0), height - 1)
                    far_c = left + min(max(x + 3 * dx, 0), width - 1)
                    beyond, k = maps[FOREGROUND, far_r, far_c], maps[DISTANCE, r + dy, c + dx]
                    contact = max(maps[BOUNDARY, r, c], maps[BOUNDARY, r + dy, c + dx])
                    n, touching = n + 1, touching + beyond
                    unseen += beyond * maps[FOREGROUND, r + dy, c + dx] * (1 - contact)
                    core, best_core = core + k * k, max(best_core, k)
                    step += maps[FOREGROUND, r, c] - maps[FOREGROUND, r + dy, c + dx]
                    outside += image[far_r, far_c]
                    sharp += image[r, c] - image[r + dy, c + dx]
                    dip += beyond * (image[r, c] + image[r + dy, c + dx] - 2 * light)
    n = max(n, 1)
    return (
        n + framed,
        *contact_terms(n, framed, touching, unseen, core, best_core),
        step / n,
        light - outside / n,
        sharp / n,
        dip / (touching + 1),
    )


@inner_kernel
def contact_terms(
    n: float, framed: float, touching: float, unseen: float, core: float, best_core: float
) -> tuple[float, ...]:
    """CONTACT_TERMS in a plane or a volume, from sums over the `n` pairs across a border."""
    return (
        framed / (n + framed),
        touching / n,
        np.log(unseen / n + 3e-3),
        unseen / (touching + 1),
        np.log(core / n + 1e-3),
        best_core,
    )
