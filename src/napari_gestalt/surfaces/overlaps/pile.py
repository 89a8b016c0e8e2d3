"""What is known of a scene when its stretches are grouped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from napari_gestalt.arrays import Floats, Numbered, Reals
from napari_gestalt.contours.curves import Curve, pixels
from napari_gestalt.contours.regions import Regions, from_lists
from napari_gestalt.surfaces.detections import Detections
from napari_gestalt.surfaces.overlaps.edges import Edges, signed_depth
from napari_gestalt.surfaces.overlaps.silhouette import Silhouette
from napari_gestalt.surfaces.scene import Scene

HOPEFUL = 0.12  # chance of being a good outline from which a loser may compete again


@dataclass(frozen=True, eq=False)
class Pile:
    """A scene, its silhouette, and its `plain` candidates: those that have no hidden part.

    `chances` (2, n) are the model's for those, and `chosen` says which it would take.
    """

    scene: Scene
    silhouette: Silhouette
    plain: Regions
    chances: Reals
    chosen: np.ndarray

    @classmethod
    def of(cls, found: Detections, clumps: Numbered | None = None) -> "Pile":
        """That of some detections. `clumps` are those that they divide, before any zoom."""
        scene, rivals = found.scene, found.rivals
        assert rivals is not None
        others = np.flatnonzero(rivals[0] > HOPEFUL)
        zones, zoom = (scene.zones, 1.0) if clumps is None else (clumps, found.zoom)
        return cls(
            scene,
            Silhouette.of(zones, zoom, scene.superpixels, scene.diameter),
            sparse.vstack([found.surfaces, scene.candidates[others]], format="csr"),
            np.hstack([[found.good, found.match], rivals[:, others]]),
            np.repeat([1.0, 0.0], [len(found.good), len(others)]),
        )

    @cached_property
    def depth(self) -> Floats:
        """How many pixels deep each pixel lies in the figure; negative on the ground."""
        return signed_depth(self.scene.zones > 0)

    @cached_property
    def edges(self) -> Edges:
        """The image's own edges."""
        return Edges(self.scene.brightness.fine, self.depth)

    def flat(self, places: Curve) -> np.ndarray:
        """The number of the nearest pixel to each place."""
        rows, columns = pixels(places, self.depth.shape)
        return rows * self.depth.shape[1] + columns

    def owned(self, regions: Regions) -> sparse.csr_array:
        """For each region, the share of each stretch that lies on its border."""
        return sparse.csr_array(regions @ self._stretches.T)

    @cached_property
    def _stretches(self) -> sparse.csr_array:
        sizes = self.silhouette.sizes
        starts = np.append(0, sizes.cumsum())
        along = from_lists(self.flat(self.silhouette.inner), starts, self.depth.size)
        along.data = np.repeat(1 / sizes, sizes).astype(np.float32)
        return along
