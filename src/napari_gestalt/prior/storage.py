"""The fields of a `Prior` as plain numbers, and back with every number checked."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from napari_gestalt.arrays import Reals
from napari_gestalt.errors import InputError
from napari_gestalt.prior.annealing import Partition
from napari_gestalt.prior.features import check_features
from napari_gestalt.prior.histograms import Histogram
from napari_gestalt.prior.moments import HARMONICS
from napari_gestalt.prior.oddness import DEVIATIONS, Norms, measure_names
from napari_gestalt.prior.polygons import check_nodes
from napari_gestalt.prior.potentials import Potential
from napari_gestalt.prior.report import Report
from napari_gestalt.prior.strata import BANDS, STRATA

MOST_SWEEPS = 10_000
LARGEST = 1e9
"""No stored number comes near this, and sums of such numbers stay finite."""


def encode(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Describe a prior's fields with lists, numbers and text."""
    plain = ("nodes", "signed", "roundness", "roundness_spread", "roughness", "sweeps")
    potentials, percentiles, report = fields["potentials"], fields["percentiles"], fields["report"]
    heights, norms, annealed = fields["heights"], fields["norms"], fields["annealed"]
    return {name: fields[name] for name in plain} | {
        "strata": fields["strata"].tolist(),
        "heights": None if heights is None else heights.tolist(),
        "moments": None if fields["moments"] is None else fields["moments"].tolist(),
        "partition": annealed and asdict(annealed),
        "norms": norms and _norms_to_dict(norms),
        "potentials": [{"feature": name, **_lists(one)} for name, one in potentials.items()],
        "percentiles": None if percentiles is None else percentiles.tolist(),
        "report": report and _report_to_dict(report),
    }


def decode(data: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that `encode` described, as the arguments of `Prior`.

    Priors of model formats 1 and 2 have no heights, moments, partition or norms.
    """
    try:
        potentials = {entry["feature"]: _potential(entry) for entry in data["potentials"]}
        check_features(potentials)
        sweeps, roundness = int(data["sweeps"]), float(data["roundness"])
        spread = float(data["roundness_spread"])
        roughness = float(data["roughness"])
        if not (
            0 <= roughness < 7
            and 1 <= sweeps <= MOST_SWEEPS
            and 0 < roundness <= 1
            and 0.01 < spread < 100
        ):
            raise ValueError("its sweeps, roundness or roughness are out of range")
        if not isinstance(data["signed"], bool):
            raise ValueError("'signed' is neither true nor false")
        strata, heights = _strata(data["strata"], data.get("heights"))
        percentiles = None if data["percentiles"] is None else _numbers(data["percentiles"])
        if percentiles is not None and (np.diff(percentiles) < 0).any():
            raise ValueError("its percentiles do not rise")
        report = None if data["report"] is None else _report(data["report"], tuple(potentials))
        nodes = check_nodes(data["nodes"])
        norms = None if data.get("norms") is None else _norms(data["norms"], tuple(potentials))
        moments = None if data.get("moments") is None else _moments(data["moments"])
        annealed = None if data.get("partition") is None else _partition(data["partition"])
    except KeyError as error:
        raise InputError(f"The shape prior is damaged: {error} is missing.") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"The shape prior is damaged: {str(error).rstrip('.')}.") from error
    return {
        "nodes": nodes,
        "potentials": potentials,
        "signed": data["signed"],
        "roundness": roundness,
        "roundness_spread": spread,
        "roughness": roughness,
        "sweeps": sweeps,
        "strata": strata,
        "heights": heights,
        "percentiles": percentiles,
        "norms": norms,
        "moments": moments,
        "annealed": annealed,
        "report": report,
    }


def _lists(arrays: Potential | Histogram) -> dict[str, list[float]]:
    return {name: array.tolist() for name, array in vars(arrays).items()}


def _report_to_dict(report: Report) -> dict[str, Any]:
    return {
        "examples": report.examples,
        "converged": report.converged,
        "distance": report.distance,
        "gaps": [dict(gaps) for gaps in report.gaps],
        "histograms": {name: _lists(one) for name, one in report.histograms.items()},
    }


def _norms_to_dict(norms: Norms) -> dict[str, Any]:
    scales = {name: scale.tolist() for name, scale in norms.scales.items()}
    return {"scales": scales, "percentiles": norms.percentiles.tolist()}


def _numbers(values: Any, fewest: int = 2) -> Reals:
    numbers = np.array(values, np.float64)
    if numbers.ndim != 1 or len(numbers) < fewest or not (np.abs(numbers) < LARGEST).all():
        raise ValueError("a list of numbers is too short, or holds one that is out of range")
    return numbers


def _strata(rows: Any, heights: Any) -> tuple[Reals, Reals | None]:
    # Formats 1 and 2 repeat each stratum where solidity has no bands.
    strata = np.array(list(dict.fromkeys(tuple(_numbers(row)) for row in rows)))
    if (
        strata.shape not in ((1, 4), (BANDS, 4), (STRATA, 4))
        or (strata[:, ::2] >= strata[:, 1::2]).any()
    ):
        raise ValueError(f"it needs 1, {BANDS} or {STRATA} strata, each of two rising ranges")
    if heights is not None and len(heights := _numbers(heights, 1)) != len(strata):
        raise ValueError("it needs one height for each stratum")
    return strata, heights


def _norms(entry: Mapping[str, Any], features: tuple[str, ...]) -> Norms:
    scales = {name: _numbers(entry["scales"][name]) for name in measure_names(features)}
    percentiles = _numbers(entry["percentiles"])
    if (np.diff(percentiles) < 0).any() or any(
        len(scale) != len(DEVIATIONS) or np.diff(scale).min() < 1 / LARGEST
        for scale in scales.values()
    ):
        raise ValueError("its norms do not rise")
    return Norms(scales, percentiles)


def _moments(rows: Any) -> Reals:
    moments = np.array([_numbers(row) for row in rows])
    if moments.shape != (2 * HARMONICS + 1,) * 2 or np.abs(moments - moments.T).max() > 1e-12:
        raise ValueError(f"its moments are not a symmetric matrix of {2 * HARMONICS + 1} rows")
    if not -1e-12 < np.linalg.eigvalsh(moments)[0] <= moments.max() < 1:
        raise ValueError("its moments are not a covariance of outlines")
    return moments


def _partition(entry: Mapping[str, Any]) -> Partition:
    log_z, error = _numbers([entry["log_z"], entry["error"]]).tolist()
    return Partition(log_z, error)


def _potential(entry: Mapping[str, Any]) -> Potential:
    knots, values = _numbers(entry["knots"]), _numbers(entry["values"])
    if len(knots) != len(values) or np.diff(knots).min() < 1 / LARGEST:
        raise ValueError("a potential needs rising knots, and one value for each")
    return Potential(knots, values)


def _histogram(entry: Mapping[str, Any]) -> Histogram:
    edges, observed, sampled = (_numbers(entry[key]) for key in ("edges", "observed", "sampled"))
    if not len(edges) - 1 == len(observed) == len(sampled):
        raise ValueError("a histogram does not have one share for each bin")
    return Histogram(edges, observed, sampled)


def _report(entry: Mapping[str, Any], order: tuple[str, ...]) -> Report:
    histograms = {name: _histogram(one) for name, one in entry["histograms"].items()}
    gaps = tuple({name: float(gap) for name, gap in step.items()} for step in entry["gaps"])
    named = zip(order, gaps, strict=False)
    if not set(order) <= set(histograms) or any(name not in step for name, step in named):
        raise ValueError("its report leaves out one of its features")
    examples, distance = int(entry["examples"]), str(entry["distance"])
    return Report(examples, order, gaps, distance, histograms, bool(entry["converged"]))
