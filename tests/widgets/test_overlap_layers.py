import numpy as np

from napari_gestalt.widgets.split import SplitWidget


def test_whole_objects_show_their_borders_and_inducers(viewer, open_widget, click, tilted):
    y, x = np.ogrid[:70, :100]
    pair = (np.hypot(y - 35, x - 38) < 16) | (np.hypot(y - 35, x - 61) < 16)
    viewer.add_labels(pair.astype(np.uint8), name="pair", **tilted)
    click(open_widget(SplitWidget, overlaps=True))
    borders, inducers = viewer.layers["pair borders"], viewer.layers["pair inducers"]
    assert sorted(borders.features["kind"]) == ["hidden", "hidden", "real", "real"]
    np.testing.assert_allclose(np.abs(inducers.data - (35, 49.5)), [(11, 0)] * 4, atol=3)
    assert viewer.layers["pair split"].features["hidden_fraction"].max() > 0.03
    assert {"pair hidden share", "pair depth"} <= {layer.name for layer in viewer.layers}
