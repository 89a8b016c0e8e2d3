"""Illusory figures drawn as people usually draw them, sharing no code with the generator.

Each maker takes a random generator and returns an image and the masks of its illusory surfaces.
"""

import numpy as np
from matplotlib import patches
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from skimage import draw


def _size(rng):
    return int(np.exp(rng.uniform(np.log(240), np.log(1100))))


def _ring(size, radius, count, phase):
    """(x, y) points round the image's centre."""
    angles = phase + 2 * np.pi * np.arange(count) / count
    return size / 2 + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _mask(size, corners):
    return draw.polygon2mask((size, size), corners[:, ::-1])


def _disc(size, centre, radius):
    y, x = np.ogrid[:size, :size]
    return np.hypot(x - centre[0], y - centre[1]) < radius


def blank_axes(size, colour="white"):
    figure = Figure(figsize=(size / 72, size / 72), dpi=72, facecolor=colour)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    axes.axis("off")
    return axes


def rendered(axes, size):
    canvas = FigureCanvasAgg(axes.figure)
    canvas.draw()
    image = np.array(canvas.buffer_rgba())
    return np.pad(image, [(0, size - image.shape[0]), (0, size - image.shape[1]), (0, 0)], "edge")


def _pies(rng, turn):
    size, count = _size(rng), int(rng.integers(3, 7))
    corners = _ring(size, 0.27 * size, count, rng.uniform(0, 7))
    radius = rng.uniform(0.25, 0.9) * np.hypot(*(corners[0] - corners[1])) / 2
    ground, ink = [("white", "black"), ("gray", "white"), ("#20a020", "red")][rng.integers(3)]
    image = Image.new("RGB", (size, size), ground)
    for x, y in corners:
        inward, half = np.degrees(np.arctan2(size / 2 - y, size / 2 - x)) + turn, 90 - 180 / count
        box = x - radius, y - radius, x + radius, y + radius
        ImageDraw.Draw(image).pieslice(box, inward + half, inward - half, ink)
    return np.array(image), _mask(size, corners - 0.5)


def pil_pieslices(rng):
    image, mask = _pies(rng, 0)
    return image, [mask]


def pil_outward(rng):
    return _pies(rng, 180)[0], []


def pil_crosses(rng):
    size = _size(rng)
    image, arm = Image.new("L", (size, size), 255), size * rng.uniform(0.06, 0.2)
    width, phase = max(1, int(arm * rng.uniform(0.03, 1))), rng.choice([0, np.pi / 4])
    for centre in _ring(size, 0.33 * size, 4, np.pi / 4):
        tips = centre + _ring(0, arm, 4, phase)
        for pair in (tips[::2], tips[1::2]):
            ImageDraw.Draw(image).line(pair.ravel().tolist(), 0, width)
    return np.array(image.rotate(rng.choice([0, rng.uniform(0, 90)]), fillcolor=255)), []


def pil_ehrenstein(rng):
    size, count, phase = _size(rng), int(rng.choice([8, 9, 12, 16, 24, 36])), rng.uniform(0, 7)
    radius = max(50, size * rng.uniform(0.1, 0.3))
    width = int(np.exp(rng.uniform(0, np.log(min(3 * radius / count, 0.2 * radius)))))
    image = Image.new("L", (size, size), 200)
    outer = _ring(size, size * rng.choice([0.45, 0.8]), count, phase)
    for start, stop in zip(_ring(size, radius, count, phase), outer, strict=True):
        ImageDraw.Draw(image).line([*start, *stop], 30, width)
    return np.array(image), [_disc(size, [size / 2 - 0.5] * 2, radius)]


def matplotlib_outlined_triangle(rng):
    size, phase = _size(rng), rng.uniform(0, 7)
    axes, corners = blank_axes(size), _ring(size, 0.3 * size, 3, phase)
    behind = _ring(size, size * rng.uniform(0.27, 0.33), 3, phase + np.pi)
    axes.add_patch(patches.Polygon(behind, fill=False, lw=rng.uniform(1, size / 50)))
    radius = size * rng.uniform(0.065, 0.19)
    for corner in corners:
        axes.add_patch(patches.Circle(corner, radius, color="black"))
    axes.add_patch(patches.Polygon(corners, facecolor="white", lw=0))
    return rendered(axes, size), [_mask(size, corners)]


def matplotlib_blob(rng):
    """A smooth shape, with no corner, over discs or squares."""
    size, count = _size(rng), int(rng.integers(5, 10))
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    swell = 1 + rng.uniform(0, 0.15) * np.cos(2 * angles + rng.uniform(0, 7))
    outline = size / 2 + _ring(0, 0.28 * size, 360, 0) * swell[:, None]
    axes, radius = blank_axes(size, "0.6"), rng.uniform(0.3, 0.65) * 0.28 * size * np.pi / count
    for k, centre in enumerate(outline[np.arange(count) * 360 // count]):
        axes.add_patch(patches.Circle(centre, radius, color=["black", "white"][k % 2]))
    axes.add_patch(patches.Polygon(outline, facecolor="0.6", lw=0))
    return rendered(axes, size), [_mask(size, outline)]


def matplotlib_rings(rng):
    """Varin's figure: a square over concentric rings."""
    size = 2 * _size(rng) // 3 + 200
    axes, corners = blank_axes(size), _ring(size, 0.3 * size, 4, rng.uniform(0, 7))
    count, radius = int(rng.integers(3, 6)), size * rng.uniform(0.1, 0.17)
    for corner in corners:
        for k in range(1, count + 1):
            ring = patches.Circle(corner, radius * k / count, fill=False, lw=radius / count / 4)
            axes.add_patch(ring)
    axes.add_patch(patches.Polygon(corners, facecolor="white", lw=0))
    return rendered(axes, size), [_mask(size, corners)]


def skimage_notched_squares(rng):
    size = _size(rng)
    image, corners = np.ones((size, size)), _ring(size, 0.3 * size, 4, phase := rng.uniform(0, 7))
    reach = size * rng.uniform(0.08, 0.22)
    for corner in corners:
        image[_mask(size, corner + _ring(0, reach, 4, phase))] = 0.4
    image[square := _mask(size, corners)] = 1
    return image + rng.normal(0, rng.choice([0, 0.1]), image.shape), [square]


def pil_grid_crowd(rng):
    """A square among 100 pac-men that stand on the same grid as its own."""
    image, radius = Image.new("L", (1920, 950), 255), rng.uniform(20, 52)
    row, column = rng.integers(6), rng.integers(14)
    aligned = {(0, 0): 45, (0, 1): 135, (1, 1): 225, (1, 0): 315}
    for r, c in np.ndindex(7, 15):
        x, y, mouth = 64 + 128 * c, 90 + 128 * r, aligned.get((r - row, c - column))
        mouth = mouth or rng.uniform(0, 360)
        box = x - radius, y - radius, x + radius, y + radius
        ImageDraw.Draw(image).pieslice(box, mouth + 45, mouth - 45, 0)
    square = np.zeros((950, 1920), bool)
    square[90 + 128 * row :, 64 + 128 * column :][:128, :128] = True
    return np.array(image), [square]


def pil_ehrenstein_lattice(rng):
    """Several Ehrenstein figures side by side."""
    size, count = _size(rng) + 400, int(rng.choice([8, 12, 16, 24]))
    image, masks = Image.new("L", (size, size), 255), []
    inner, outer = size * rng.uniform(0.08, 0.13), size * rng.uniform(0.18, 0.24)
    for centre in _ring(size, size / np.sqrt(8), 4, np.pi / 4):
        phase = rng.choice([0, rng.uniform(0, 7)])
        for pair in np.stack([centre + _ring(0, r, count, phase) for r in (inner, outer)], 1):
            ImageDraw.Draw(image).line(pair.ravel().tolist(), 0, 3)
        masks.append(_disc(size, centre - 0.5, inner))
    return np.array(image), masks


def _region(rng, size):
    if rng.random() < 0.5:
        return _disc(size, [size / 2] * 2, size * rng.uniform(0.22, 0.35))
    return _mask(size, _ring(size, 0.36 * size, 4, rng.choice([np.pi / 4, 0, rng.uniform(0, 7)])))


def _grating(size, tilt, period, duty, phase=0):
    y, x = np.mgrid[:size, :size]
    return ((y * np.cos(tilt) + x * np.sin(tilt) + 0.01) / period + phase) % 1 < duty


def numpy_shifted_grating(rng):
    size, tilt = _size(rng), rng.choice([0, np.pi / 2, rng.uniform(0, 7)])
    period = 2 * max(4, int(size * rng.uniform(0.008, 0.022)))
    duty, region = rng.choice([1.2 / period, 0.25, 0.35, 0.5]), _region(rng, size)
    inner, outer = (_grating(size, tilt, period, duty, phase) for phase in (0.5, 0))
    return ~np.where(region, inner, outer), [region]


def numpy_hole_in_grating(rng):
    size = _size(rng)
    period, region = max(7, size * rng.uniform(0.015, 0.035)), _region(rng, size)
    lines = _grating(size, rng.choice([0, rng.uniform(0, 7)]), period, rng.uniform(0.2, 0.5))
    return (lines & ~region).astype(np.uint16) * 4000, [region]


def numpy_crossed_grating(rng):
    size, tilt = _size(rng), rng.choice([0, rng.uniform(0, 7)])
    period, region = max(10, size * rng.uniform(0.02, 0.04)), _region(rng, size)
    inner, outer = (_grating(size, tilt + turn, period, 2 / period) for turn in (np.pi / 2, 0))
    return 1.0 - np.where(region, inner, outer), [region]


MAKERS = [
    pil_pieslices,
    pil_grid_crowd,
    pil_ehrenstein,
    pil_ehrenstein_lattice,
    matplotlib_outlined_triangle,
    matplotlib_blob,
    matplotlib_rings,
    skimage_notched_squares,
    numpy_shifted_grating,
    numpy_hole_in_grating,
    numpy_crossed_grating,
    pil_outward,
    pil_crosses,
]
