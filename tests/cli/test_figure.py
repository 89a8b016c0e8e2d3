import csv
from pathlib import Path

import numpy as np
import tifffile

import napari_gestalt as ng
from napari_gestalt.workflows.stimuli import kanizsa


def test_the_papers_procedure_lists_what_it_tried_and_follows_nu(run):
    ng.write_image("a.png", image := kanizsa(size=96).image)
    for nu in (0.001, 0.02):
        said = run(f"figure a.png -o out --method paper --nu {nu} --mu 2 --field")
        seen = ng.figure_ground(image, method="paper", nu=nu, mu=2)
        assert f"{seen.S:.4f}" in said and "the ink is the figure" in said
        np.testing.assert_array_equal(tifffile.imread("out/fields/a.tif"), seen.field)
        rows = list(csv.DictReader(Path("out/organisations/a.csv").read_text().splitlines()))
        np.testing.assert_allclose([float(row["S"]) for row in rows], seen.organisations["S"])
    assert "belong to" in run("figure a.png -o out --nu 1", status=1)
