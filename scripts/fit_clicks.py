"""Refit the energy that ranks the outlines at a click, and print the weights of a likely miss.

usage: python scripts/fit_clicks.py DATA

It clicks on the scenes that fit_polar_network.py left out, so run that first.
"""

import argparse
import json
from pathlib import Path

import click_scenes
import numpy as np
import pool
from click_batches import Clickable
from sklearn.linear_model import LogisticRegression, Ridge

import napari_gestalt as ng
from napari_gestalt.perceptron import Perceptron
from napari_gestalt.surfaces.channels import Feed
from napari_gestalt.surfaces.clicks.canvas import Canvas
from napari_gestalt.surfaces.clicks.misses import WEIGHTS, Search
from napari_gestalt.surfaces.clicks.planes import Click, Reader
from napari_gestalt.surfaces.clicks.prediction import FITTED
from napari_gestalt.surfaces.energy import Energy

CLICKS = {
    "nuclei_mixed": 400,
    "histology": 400,
    "particles": 400,
    "worms": 100,
    "phase": 150,
    "cytoplasm": 100,
    "relief": 50,
}
SEARCHED = {"nuclei_mixed": 40, "histology": 10, "particles": 20, "phase": 12, "cytoplasm": 12}
SHRINKAGE = 100


def left_out(scenes):
    return scenes[2::5]


def reader_for(name, diameter):
    """The set's built-in model; or with no diameter, what reads a click when there is no model."""
    model = ng.load(click_scenes.REAL.get(name, ["objects"])[0] if diameter else "objects")
    reading = diameter and ng.Reading(Feed((0,)), diameter, 1)
    return Reader(model.image_reader(), model.prior, reading, diameter)


def graded(name, scenes, random):
    """For each of a set's clicks, its guesses' terms and their overlaps with the true object."""
    scenes = [(one, Clickable(one)) for one in scenes]
    odds = np.array([len(own.depths) for _, own in scenes]) ** 0.7
    for scene, own in (
        scenes[i] for i in random.choice(len(odds), CLICKS[name], p=odds / odds.sum())
    ):
        kind = random.choice(["mend", "bare"], p=[0.6, 0.4]) if name != "worms" else "mend"
        index, point, known = own.click(kind, random)
        labels = known.labels if kind == "mend" else np.zeros(own.shape, np.uint8)
        channels = scene.channels[: 1 + (kind == "bare")]
        canvas = Canvas(ng.as_image(channels, axes="CYX"), labels, np.zeros(1, int), False)
        reader = reader_for(name, known.diameter if kind == "mend" else None)
        click = Click(canvas, reader, point, known.others, 1)
        guesses, terms = click.guesses()
        guesses = [guess.enlarged(np.ones(2), click.origin) for guess in guesses]
        truth = np.zeros(own.shape, bool)
        truth[*own.depths[index][0].T] = True
        overlaps = []
        for box, field in (guess.pixels(own.shape) for guess in guesses):
            both = np.count_nonzero(truth[box] & (field > 0))
            overlaps.append(both / (len(own.depths[index][0]) + np.count_nonzero(field > 0) - both))
        yield terms, np.array(overlaps)


def fit(clicks):
    """Two weighted sums of terms: how a click's guesses compare, and the odds against a match."""
    names = list(clicks[0][0])
    values = [np.column_stack([terms[name] for name in names]) for terms, _ in clicks]
    spread, overlaps = np.vstack(values).std(axis=0), [own for _, own in clicks]
    # Only what tells one guess at a click from another counts for their order.
    centred = (np.concatenate([x - x.mean(axis=0) for x in part]) for part in (values, overlaps))
    order = Ridge(SHRINKAGE, fit_intercept=False).fit(next(centred) / spread, next(centred))
    match = LogisticRegression(max_iter=2000).fit(
        np.vstack(values) / spread, np.concatenate(overlaps) > 0.5
    )
    weights = -np.array([order.coef_, match.coef_[0]]) / spread
    biases = np.array([0, -match.intercept_[0]])
    layer = ((np.float32(one.round(4)),) for one in (weights, biases))
    return Energy(tuple(names), Perceptron(*layer))


def misses(name, scenes):
    """The terms of each possible miss in some scenes, and whether a missed object is there."""
    for scene in scenes:
        which = int(name in click_scenes.INVENTED)  # a model that does not know such objects
        attempt, own = scene.attempts[which], Clickable(scene)
        missed = {int(own.flat[*own.middles[index].astype(int)]) for index in own.missed[which]}
        search = Search(
            scene.channels[:1], False, attempt.labels, reader_for(name, attempt.diameter)
        )
        for miss in search.misses():
            yield (
                [miss.terms[term] for term in WEIGHTS],
                own.flat[*miss.point.astype(int)] in missed,
            )


def miss_weights(sets):
    terms, real = zip(
        *(one for name in SEARCHED for one in misses(name, sets[name][: SEARCHED[name]])),
        strict=True,
    )
    weights = LogisticRegression(fit_intercept=False).fit(terms, real).coef_[0]
    return dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True))


def save(energy):
    (FITTED / "energy.json").write_text(
        json.dumps({"credit": pool.CREDIT, **energy.to_dict()}) + "\n"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    data, random = parser.parse_args().data, np.random.default_rng(0)
    sets = {name: left_out(click_scenes.scenes_of(data, name)) for name in CLICKS}
    save(fit([click for name in sets for click in graded(name, sets[name], random)]))
    print("WEIGHTS =", miss_weights(sets))
