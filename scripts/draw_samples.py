"""Draw the synthetic images of sample_data/: `python scripts/draw_samples.py`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage, spatial

import napari_gestalt as ng
from napari_gestalt.training.volumes import invent_volume

FOLDER = Path(__file__).parents[1] / "sample_data"
SIDE = 384
PIXELS = np.indices((SIDE, SIDE)).reshape(2, -1).T


def texture(rng: np.random.Generator, scale: float) -> np.ndarray:
    """Smooth noise of unit deviation."""
    noise = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), scale)
    return noise / noise.std()


def tube(start: np.ndarray, headings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Thickness (0 outside, 1 on the axis) of a body that takes one-pixel steps from `start`."""
    axis = start + np.cumsum(np.column_stack([np.sin(headings), np.cos(headings)]), axis=0)
    distance, node = spatial.KDTree(axis).query(PIXELS, distance_upper_bound=radii.max())
    inside = 1 - (distance / np.append(radii, 1)[node]) ** 2
    return np.sqrt(inside.clip(0)).reshape(SIDE, SIDE)


def scatter(draw: Callable[[], np.ndarray], tries: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep the bodies that overlap no earlier one and stay clear of the frame."""
    thickness, labels = np.zeros((SIDE, SIDE)), np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(tries):
        body = draw()
        mask = body > 0
        if mask.any() and not labels[mask].any() and mask[2:-2, 2:-2].sum() == mask.sum():
            labels[mask] = labels.max() + 1
            thickness += body
    return thickness, labels


def rods(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Fluorescent bacteria, aligned with their neighbours as in a colony."""
    flow = texture(rng, 40)

    def rod() -> np.ndarray:
        start = rng.normal(SIDE / 2, SIDE / 5, 2).clip(0, SIDE - 1)
        steps = np.arange(rng.integers(14, 38))
        heading = flow[tuple(start.astype(int))] + rng.normal(0, 0.1) + np.pi * rng.integers(2)
        radii = np.full(len(steps), rng.uniform(5, 6))
        return tube(start, heading + rng.normal(0, 0.005) * steps, radii) * rng.uniform(0.6, 1)

    thickness, labels = scatter(rod, 1500)
    light = ndimage.gaussian_filter(thickness, 1.2) + 0.2 * ndimage.gaussian_filter(thickness, 6)
    return 0.06 + 0.75 * light + rng.normal(0, 0.02, light.shape), labels


def worms(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Dark, tapering worms in a vignetted bright field."""

    def worm() -> np.ndarray:
        along = np.linspace(0, 1, rng.integers(95, 125))
        wave = np.sin(2 * np.pi * (rng.uniform(0.5, 1.3) * along + rng.random()))
        headings = rng.uniform(0, 2 * np.pi) + rng.uniform(0.2, 0.9) * wave
        radii = 1.6 + 4 * np.sin(np.pi * along) ** 0.7
        return tube(rng.uniform(0, SIDE, 2), headings, radii)

    thickness, labels = scatter(worm, 80)
    vignette = 0.85 - 0.25 * ((PIXELS / SIDE - 0.5) ** 2).sum(axis=1).reshape(SIDE, SIDE)
    shade = ndimage.gaussian_filter(thickness * (1 + 0.2 * texture(rng, 1.5)), 0.8)
    return vignette * np.exp(-shade) + rng.normal(0, 0.012, shade.shape), labels


def cells(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A sheet of cells whose stained walls fade out in places."""
    centres = rng.uniform(0, SIDE, (170, 2))
    for _ in range(4):  # Lloyd's relaxation evens out the sizes.
        owner = spatial.KDTree(centres).query(PIXELS)[1]
        centres = np.array([PIXELS[owner == cell].mean(axis=0) for cell in range(len(centres))])
    warp = np.column_stack([texture(rng, 10).ravel(), texture(rng, 10).ravel()])
    distances, owners = spatial.KDTree(centres).query(PIXELS + 1.5 * warp, k=2)
    walls = np.exp(-((np.diff(distances).reshape(SIDE, SIDE) / 3) ** 2))
    light = walls * (0.55 + 0.25 * texture(rng, 5)).clip(0, 0.8) + 0.02 * texture(rng, 3)
    labels = (owners[:, 0] + 1).reshape(SIDE, SIDE).astype(np.uint8)
    return 0.15 + light + rng.normal(0, 0.035, light.shape), labels


def well(rng: np.random.Generator, nuclear: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(H, W, 2) DNA and a marker that is `nuclear` times as bright in nuclei; cells; nuclei."""
    centres = np.empty((0, 2))
    for place in rng.uniform(4, SIDE - 4, (70, 2)):
        if (np.linalg.norm(centres - place, axis=1) > 40).all():
            centres = np.vstack([centres, place])
    warp = np.column_stack([texture(rng, 7).ravel(), texture(rng, 7).ravel()])
    turns = np.exp(1j * rng.uniform(0, np.pi, len(centres)))

    def within(wobble: float, radius: float, longest: float) -> np.ndarray:
        offsets = ((PIXELS + wobble * warp)[:, None] - centres) @ [1, 1j] * turns
        stretch, size = rng.uniform(1, longest, len(centres)), rng.normal(1, 0.1, len(centres))
        away = np.hypot(offsets.real / stretch, offsets.imag * stretch) / (radius * size)
        return away.reshape(SIDE, SIDE, -1)

    body, core = within(2.2, 24, 1.3), within(0.3, 9, 1.2)
    nuclei = (core.argmin(axis=2) + 1) * (core.min(axis=2) < 1)
    cells = np.where(nuclei, nuclei, (body.argmin(axis=2) + 1) * (body.min(axis=2) < 1))
    first, second = np.moveaxis(np.sort(body, axis=2)[..., :2], -1, 0)
    thickness = 0.55 + 0.45 * np.sqrt(((np.minimum(second, 1) - first) * 2.5).clip(0, 1))
    level, stain = np.exp(rng.normal(0, 0.15, (2, len(centres) + 1)))
    marker = level[cells] * np.where(nuclei, nuclear, thickness) * (cells > 0)
    dna = stain[nuclei] * (nuclei > 0) * (1 + 0.12 * texture(rng, 1.2))
    light = np.dstack([120 * dna, 60 * marker * (1 + 0.06 * texture(rng, 1.5))])
    counts = rng.poisson(4 * (6 + ndimage.gaussian_filter(light, (1, 1, 0)))) / 4
    return counts.clip(0, 255).astype(np.uint8), cells, nuclei


def spheroid(rng: np.random.Generator) -> ng.Image:
    """A z-stack of a ball of nuclei, with slices three pixels apart."""
    light = invent_volume((36, 144, 144), 19, 3, rng, flaws=0.3, crowding=1.2, ball=True)[0]
    pixels = np.rint(light / light.max() * 63).astype(np.uint8) * 4
    return ng.as_image(pixels, axes="ZYX", spacing=(1.5, 0.5, 0.5))


def save(name: str, image: np.ndarray) -> None:
    """Write an image of values from 0 to 1 as 8 bits."""
    iio.imwrite(FOLDER / "images" / f"{name}.png", np.rint(255 * image.clip(0, 1)).astype(np.uint8))


if __name__ == "__main__":
    for draw in (rods, worms, cells):
        image, labels = draw(np.random.default_rng(0))
        save(draw.__name__, image)
        iio.imwrite(FOLDER / "labels" / f"{draw.__name__}.png", labels)
    for seed, (name, nuclear) in enumerate({"control": 0.45, "treated": 1.8}.items()):
        picture = ng.as_image(well(np.random.default_rng(seed), nuclear)[0], spacing=0.65)
        named = replace(picture, channels=("DNA", "marker"))
        ng.write_image(FOLDER / "plate" / f"{name}.ome.tif", named)
    ng.write_image(FOLDER / "volumes" / "spheroid.tif", spheroid(np.random.default_rng(0)))
