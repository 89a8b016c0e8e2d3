import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.training.styles import STYLES


@pytest.mark.parametrize("style", STYLES)
def test_the_labels_are_those_of_the_image(style):
    images, labels = ng.synthesize("nuclei", 4, style=style, side=160, seed=1)
    shifted = [np.roll(one, (13, 13), (0, 1)) for one in labels]

    def along_borders(planes):
        steps = [np.abs(np.diff(image.astype(float))) for image in images]
        return sum(s[np.diff(p) != 0].mean() / s.mean() for s, p in zip(steps, planes, strict=True))

    assert along_borders(labels) > 1.1 * along_borders(shifted)


def test_a_seed_gives_the_same_scenes_however_many_follow():
    few, more, other = (ng.synthesize(n=n, seed=s, side=64) for n, s in ((2, 1), (3, 1), (2, 2)))
    assert np.array_equal(few.images, more.images[:2]) and np.array_equal(
        few.labels, more.labels[:2]
    )
    assert not np.array_equal(few.images, other.images)


def test_objects_have_the_models_shape_and_the_size_asked_for():
    tables = {}
    for name in ("nuclei", "worms"):
        labels = ng.synthesize(name, 3, style="stain", diameter=30, overlaps=True).labels
        whole = [one for stack in labels for one in ng.extract_contours(stack) if not one.cut]
        tables[name] = ng.measure(whole)
        assert np.median(tables[name]["diameter"]) == pytest.approx(30, rel=0.2)
    assert (
        np.median(tables["worms"]["circularity"]) < 0.4 < np.median(tables["nuclei"]["circularity"])
    )


def test_overlapping_objects_share_pixels():
    labels = ng.synthesize("worms", 6, overlaps=True).labels
    assert any(((stack > 0).sum(axis=0) > 1).any() for stack in labels)


@pytest.mark.parametrize(
    "options",
    [{"style": "oil"}, {"n": -1}, {"side": 5}, {"diameter": 0}, {"n": 99_999}, {"seed": -1}],
)
def test_wrong_arguments_are_refused(options):
    with pytest.raises(ng.InputError):
        ng.synthesize(**options)
