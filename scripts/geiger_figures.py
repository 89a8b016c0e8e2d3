"""Reproduce the figures and claims of Geiger et al. for docs/method/geiger-paper.md.

    python scripts/geiger_figures.py

Writes docs/images/geiger-*.png, and prints the page's tables.
"""

from pathlib import Path

import numpy as np
import shapely
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage

import napari_gestalt as ng
from napari_gestalt.stimuli import sketches
from napari_gestalt.stimuli.rendering import draw
from napari_gestalt.surfaces.diffusion import edge_strengths, solve
from napari_gestalt.surfaces.expansion import coefficient, level_density
from napari_gestalt.workflows import stimuli

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = 256
COLOURS = {"real": "#009e73", "illusory": "#d55e00", "hidden": "#56b4e9"}


def panels(rows, columns, side=2.0):
    figure = Figure((side * columns, (side + 0.25) * rows), layout="constrained")
    return figure, figure.subplots(
        rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )


def save(figure, name):
    figure.savefig(path := IMAGES / f"geiger-{name}.png", dpi=90)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def show(axes, values, title, signed=True):
    axes.imshow(values, cmap="gray", **({"vmin": -1, "vmax": 1} if signed else {}))
    axes.set_title(title, fontsize=9)


def show_seen(axes, image, result, title):
    show(axes, image, title, signed=False)
    for stretch in result.stretches:
        axes.plot(*stretch.points.T[::-1], color=COLOURS[stretch.kind], lw=1.4)
    axes.set(xlim=(-0.5, image.shape[1] - 0.5), ylim=(image.shape[0] - 0.5, -0.5))


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def illusory(result):
    return np.isin(result.labels, result.table["label"][result.table["illusory_fraction"] > 0.05])


def on_edges(ink, figure):
    """Hypotheses at every edge: figure on one side and ground on the other."""
    return np.where(edge_strengths(ink * 1.0)[0] > 0, np.where(figure, 1, -1), 0)


def mouths(ink):
    """Hypotheses at the pac-men's mouths alone, with the figure in the mouth."""
    pieces, count = ndimage.label(ink)
    near = np.zeros_like(ink)
    for piece in range(1, count + 1):
        points = np.argwhere(pieces == piece)
        hull = shapely.MultiPoint(points).convex_hull.buffer(-1.5)
        near |= shapely.contains_xy(hull, *np.indices(ink.shape))
    return on_edges(ink, ~ink) * near


def alone(sources, decay):
    """Equation (2) in a layer where nothing but these sources is an edge."""
    down, right = sources[1:] * sources[:-1] >= 0, sources[:, 1:] * sources[:, :-1] >= 0
    return solve(np.where(sources, 1, decay**-2.0), sources * 1.0, down * 1.0, right * 1.0)


def figure_1():
    rows = []
    for sides, support in ((4, 0.6), (4, 0.3), (3, 0.6), (3, 0.3)):
        drawing = stimuli.kanizsa(sides, SIZE, support)
        ink, truth = drawing.image < 128, ng.to_labels(drawing.surfaces, drawing.image.shape) > 0
        gap = np.hypot(*np.diff(drawing.surfaces[0].points[:65:64], axis=0)[0]) * (1 - support)
        sources = [on_edges(ink, truth & ~ink), mouths(ink)]
        fields = [ng.diffuse(ink, sources[0], nu=8 / gap**2), alone(sources[1], gap / 2)]
        seen = ng.figure_ground(drawing.image)
        paper = ng.figure_ground(ink, method="paper", nu=8 / gap**2)
        pieces = np.isin(paper.labels, paper.labels[truth & ~ink]) & (paper.labels > 0) & ~ink
        shapes = [fields[0] > 0, fields[1] > 0, pieces, illusory(seen)]
        rows.append([sides, support, *(f"{iou(shape, truth):.2f}" for shape in shapes)])
        if len(rows) == 1:
            figure, axes = panels(2, 4)
            show(axes[0, 0], ~ink, "(a) the drawing", signed=False)
            show_seen(axes[1, 0], drawing.image, seen, "figure_ground")
            for k, name in enumerate(("every edge", "own layer")):
                show(axes[k, 1], sources[k], f"(b) hypotheses, {name}")
                show(axes[k, 2], fields[k], "(c) diffusion")
                show(axes[k, 3], 2.0 * shapes[k] - 1, "(d) threshold")
            save(figure, "1")
    table(["sides", "support", "every edge", "own layer", "`paper`", "`layers`"], rows)


def figure_2():
    drawing = stimuli.kanizsa(size=SIZE)
    ink, square = drawing.image < 128, ng.to_labels(drawing.surfaces, drawing.image.shape) > 0
    readings = {"square": square & ~ink, "four pac-men": ink}
    figure, axes = panels(2, 2)
    rows, seen = [], ng.figure_ground(drawing.image)
    for k, result in enumerate((seen, seen.alternatives[0])):
        name, part = list(readings.items())[k]
        fields = [ng.diffuse(ink, on_edges(ink, part), nu=nu) for nu in (1e-5, 1e-3, 1e-2)]
        rows.append(
            [name, *(f"{ng.entropy(P).mean():.2f}" for P in fields), f"{result.energy:.1f}"]
        )
        show_seen(axes[0, k], drawing.image, result, f"{name}: {result.energy:.0f} nats")
        show(axes[1, k], result.field, "its field")
    save(figure, "2")
    table(["organisation", "S, nu = 1e-5", "S, nu = 1e-3", "S, nu = 1e-2", "our energy"], rows)


def figure_3():
    turns, rows = range(0, 81, 10), []
    figure, axes = panels(3, len(turns), 1.2)
    for k, turn in enumerate(turns):
        image = np.pad(stimuli.kanizsa(size=SIZE, turn=turn).image, 48, constant_values=255)
        field, seen = alone(mouths(image < 128), 25), ng.figure_ground(image)
        show(axes[0, k], field, f"{turn}°")
        show(axes[1, k], 2.0 * (field > 0) - 1, "")
        show_seen(axes[2, k], image, seen, "")
        waist = illusory(seen)[len(image) // 2].sum()
        rows.append([ndimage.label(field > 1e-4)[1], ndimage.label(illusory(seen))[1], waist])
    save(figure, "3")
    names = (
        "pieces after the threshold",
        "surfaces from `figure_ground`",
        "their width at the middle, px",
    )
    columns = [[name, *column] for name, column in zip(names, zip(*rows, strict=True), strict=True)]
    table(["turn", *(f"{turn}°" for turn in turns)], columns)


def preferences():
    y, x = np.mgrid[:384, :512] + 0.5
    across, swell = np.abs((x + 64) % 128 - 64), 32 * np.abs(np.sin(np.pi * y / 96))
    pairs = {
        "convex against concave, equal areas": across - swell < np.median(across - swell),
        "narrow against wide, 1 to 2": across < 21,
    }
    figure, axes = panels(1, 4)
    rows = []
    for k, (name, first) in enumerate(pairs.items()):
        row = [name]
        for nu in (1e-3, 1e-2, 1e-1):
            doubt = ng.entropy(ng.diffuse(first, on_edges(first, first), nu=nu))
            row.append(f"{doubt[first].mean():.4f} / {doubt[~first].mean():.4f}")
        wins = 0
        for j, image in enumerate((~first, first)):
            seen = ng.figure_ground(image)
            wins += iou(seen.labels > 0, first) > 0.9
            show(axes[0, 2 * k + j], image, name.split()[0] + (" black", " white")[j], signed=False)
            axes[0, 2 * k + j].contourf(
                seen.labels > 0, [0.5, 1], colors=COLOURS["illusory"], alpha=0.4
            )
        rows.append([*row, f"{wins} of 2"])
    save(figure, "stripes")
    table(
        ["stripes", "nu = 1e-3", "nu = 1e-2", "nu = 0.1", "`figure_ground` picks the first"], rows
    )


def expansion():
    table(
        ["k", *range(0, 9, 2)], [["C_k, bits", *(f"{coefficient(k):.3g}" for k in range(0, 9, 2))]]
    )
    y, x = np.mgrid[-1:1:1024j, -1:1:1024j]
    ink = stimuli.kanizsa(size=2 * SIZE).image < 128
    fields = {
        "smooth": np.sinh((x + 0.1 * np.sin(np.pi * y) * (1 - x * x)) / 2) / np.sinh(0.5),
        "Kanizsa square": alone(mouths(ink), 50),
    }
    figure, rows = Figure((8, 2.4), layout="constrained"), []
    for axes, (name, field) in zip(figure.subplots(1, 2), fields.items(), strict=True):
        series = ng.expand_entropy(field, order=6)
        sums = [f"{value:.4g}" for value in series.terms.cumsum()]
        rows.append([name, f"{level_density(field):.3g}", *sums, f"{series.entropy:.4g}"])
        axes.hist((1 + field.ravel()) / 2, 64, range=(0, 1), density=True, color="0.4")
        axes.set(title=name, xlabel="p", ylabel="n(p)")
    save(figure, "expansion")
    table(["field", "n(0.5)", *(f"up to k = {k}" for k in range(0, 7, 2)), "entropy"], rows)


def gallery():
    def plate(shapes, ink=0):
        sketch = sketches.Sketch(tuple(shapely.get_parts(shapes))).placed(
            SIZE / 4, 0, (SIZE / 2,) * 2
        )
        return draw(sketch, (SIZE, SIZE), ink).image

    box, disc = shapely.box, sketches.disc
    frame = box(-1.2, -1.2, 1.2, 1.2) - box(-0.8, -0.8, 0.8, 0.8)
    bars = box(-1.4, -0.45, 1.4, 0.45), box(-0.7, -1.4, 0.7, 1.4)
    pile = [box(-1.5, -1.5, 0.5, 0.5), disc((0.4, 0.4), 0.9), box(-0.2, -1.9, 0.2, 1.9)]
    drawings = {
        "outlined triangle": stimuli.outlined_triangle(SIZE).image,
        "arcs": stimuli.kanizsa(3, SIZE, 0.45, bulge=-16).image,
        "Ehrenstein": stimuli.ehrenstein(8, SIZE).image,
        "abutting lines": stimuli.abutting_lines(SIZE).image,
        "a hole": plate([disc(corner, 0.65) - frame for corner in 2 * sketches.regular(4)]),
        "two that cross": plate(
            [disc(at, 0.32) - bar for bar in bars for at in bar.exterior.coords[:4]]
        ),
        "T-junctions": plate(pile, [0, 120, 200]),
        "crosses: nothing": stimuli.crosses(SIZE).image,
        "one ink": plate(
            [pile[0], pile[1], shapely.Polygon([(1.7, -1.7), (1.6, 0.1), (-0.1, -0.9)])]
        ),
        "dashes": plate(
            [
                shapely.LineString(arc).buffer(0.025, cap_style="flat")
                for arc in (sketches.regular(180) * [0.05, 0.038]).reshape(18, 10, 2)[:, :7]
            ]
        ),
        "cones": plate(
            [
                shapely.affinity.rotate(
                    shapely.Polygon([(0.9, -0.15), (0.9, 0.15), (1.7, 0)]), turn, (0, 0)
                )
                for turn in range(0, 360, 40)
            ]
        ),
        "out of the frame": plate(
            [
                disc((r, c), 0.4) - box(-1.2, -0.7, 3, 0.7)
                for r in (-1.2, 0, 1.2)
                for c in (-0.7, 0.7)
            ]
        ),
    }
    figure, axes = panels(3, 4, 2.3)
    for panel, (name, image) in zip(axes.flat, drawings.items(), strict=True):
        show_seen(panel, image, ng.figure_ground(image), name)
    save(figure, "gallery")


if __name__ == "__main__":
    for part in (figure_1, figure_2, figure_3, preferences, expansion, gallery):
        part()
