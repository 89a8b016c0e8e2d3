"""How two sets of objects relate: parents and children, and the compartments of a cell."""

import numpy as np

from napari_gestalt.arrays import Ints, Reals
from napari_gestalt.compute import kernel
from napari_gestalt.measuring.runs import Runs, difference, intersection


def parents_of(children: Runs, parents: Runs, child_ids: Ints, parent_ids: Ints) -> Ints:
    """For each child, the index of the parent that holds most of it, or -1 if none holds any.

    Of overlapping parents that hold as much, one with the child's own id is preferred.
    """
    shared, holder = intersection(children, parents)
    pairs, which = np.unique(shared.owner * parents.objects + holder, return_inverse=True)
    child, parent = np.divmod(pairs, max(parents.objects, 1))
    pixels = np.bincount(which, shared.stop - shared.start)
    order = np.lexsort((-parent, child_ids[child] == parent_ids[parent], pixels, child))
    best = order[np.flatnonzero(np.diff(child[order], append=-1))]
    found = np.full(children.objects, -1)
    found[child[best]] = parent[best]
    return found


def compartments(cells: Runs, nuclei: Runs, parents: Ints) -> dict[str, Runs]:
    """Each cell's nuclei, whole; and its cytoplasm, which is what no nucleus covers."""
    return {
        "nucleus": nuclei.given_to(parents, cells.objects),
        "cytoplasm": difference(cells, nuclei),
    }


def within(parts: Runs, wholes: Runs) -> Runs:
    """What lies of each part inside the whole of the same index."""
    shared, whole = intersection(parts, wholes)
    return shared.take(shared.owner == whole)


def rings_around(runs: Runs, width: float, steps: Reals, depth: int) -> Runs:
    """The ground within `width` of each object. A pixel goes to the nearest object.

    `steps` are a voxel's depth, height and width, and a volume has `depth` frames.
    """
    ordered = runs.take(np.argsort(runs.start, kind="stable"))
    frames, height, columns = runs.shape
    firsts = np.searchsorted(ordered.start, np.arange(frames * height + 1) * columns)
    # A pixel at exactly that distance is in the ring, however the units round.
    reach = np.asarray(steps, np.float64) / (width * (1 + 1e-9))
    found = _rings(
        ordered.owner, ordered.start, ordered.stop, firsts, reach, depth, height, columns
    )
    owner, start, stop = np.array(found, np.int64).reshape(-1, 3).T
    return runs._replace(owner=owner, start=start, stop=stop)


@kernel
def _rings(
    owner: Ints,
    start: Ints,
    stop: Ints,
    firsts: Ints,
    steps: Reals,
    depth: int,
    height: int,
    width: int,
) -> list[int]:
    """Row by row, the nearest object at each pixel. `steps` are in widths of the ring."""
    squares, nearest, found = np.empty(width + 1), np.empty(width + 1, np.int64), []
    slices, rows = int(min(1 / steps[0], depth)), int(min(1 / steps[1], height))
    for line in range(len(firsts) - 1):
        z, y = line // height % depth, line % height
        for x in range(width + 1):
            squares[x], nearest[x] = 1.0, -1
        for dz in range(max(-slices, -z), min(slices + 1, depth - z)):
            for dy in range(max(-rows, -y), min(rows + 1, height - y)):
                away, other = (dz * steps[0]) ** 2 + (dy * steps[1]) ** 2, line + dz * height + dy
                if away > 1:
                    continue
                more = int(min(np.sqrt(1 - away) / steps[2], width))
                for run in range(firsts[other], firsts[other + 1]):
                    left, right = start[run] - other * width, stop[run] - other * width
                    for x in range(max(left - more, 0), min(right + more, width)):
                        square = away + (max(left - x, x + 1 - right, 0) * steps[2]) ** 2
                        if square < squares[x]:
                            squares[x], nearest[x] = square, owner[run] if square else -1
        first = 0
        for x in range(1, width + 1):
            if nearest[x] != nearest[first]:
                if nearest[first] >= 0:
                    found.append(nearest[first])
                    found.append(line * width + first)
                    found.append(line * width + x)
                first = x
    return found
