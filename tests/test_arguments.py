import numpy as np
import pytest

import napari_gestalt as ng
from napari_gestalt.workflows import stimuli

SQUARE = np.array([[0.0, 0], [9, 0], [9, 9], [0, 9]])
OUTLINE = ng.Outline(1, SQUARE)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ng.resample(SQUARE, 3.7), "whole number"),
        (lambda: ng.resample(SQUARE, 10**11), "10,000,000"),
        (lambda: ng.resample(SQUARE * 1e200, 4), "coordinate"),
        (lambda: ng.to_labels(OUTLINE, (9, 9)), "list"),
        (lambda: ng.to_labels([SQUARE], (9, 9)), "Outline"),
        (lambda: ng.to_labels([ng.Outline(1.5, SQUARE)], (9, 9)), "id"),
        (lambda: ng.to_labels([OUTLINE], (9.5, 9)), "shape"),
        (lambda: ng.to_masks([OUTLINE], 9), "shape"),
        (lambda: ng.learn_prior(OUTLINE), "list"),
        (lambda: ng.learn_prior([SQUARE], features=3), "features"),
        (lambda: ng.builtin_prior("rods").sample(1, sweeps=np.nan), "sweeps"),
        (lambda: ng.symmetry([[0, 0], [1, 1], [2, 2]]), "no area"),
        (lambda: ng.complete(OUTLINE), "closed"),
        (lambda: ng.complete(SQUARE, np.eye(3)), "model"),
        (lambda: ng.expand_entropy(np.eye(3), order=3), "even"),
        (lambda: ng.figure_ground(np.eye(9), hints=3), "list"),
        (lambda: ng.stimulus("square", -1), "seed"),
        (lambda: ng.stimulus("square", sides=200), "longest"),
        (lambda: ng.stimulus("square", sides=(300, 100)), "longest"),
        (lambda: stimuli.kanizsa(size=100.5), "size"),
        (lambda: stimuli.kanizsa(bulge=-60), "bulge"),
        (lambda: stimuli.ehrenstein(10**7), "lines"),
        (lambda: stimuli.stripes(share=2), "share"),
        (lambda: stimuli.crowd(count=-1), "count"),
    ],
)
def test_a_wrong_argument_is_named(call, cause):
    with pytest.raises(ng.InputError, match=cause):
        call()


def test_an_outline_serves_wherever_its_ring_does():
    prior = ng.builtin_prior("nuclei")
    assert prior.energy(OUTLINE) == prior.energy(SQUARE)
    assert np.array_equal(ng.resample(OUTLINE, 8), ng.resample(SQUARE, 8))
    assert np.array_equal(ng.symmetry(OUTLINE).psi, ng.symmetry(SQUARE).psi)


def test_diffusion_takes_the_largest_floats():
    image = np.array([[-1.0, -1, 1, 1]])
    assert np.allclose(ng.diffuse(1e308 * image, image), ng.diffuse(image, image))
