"""`summary/`: everything in a folder's record as two tables and a page."""

import csv
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from napari_gestalt.io.files import atomic, read_text
from napari_gestalt.io.page import Html, picture, table, tag, write_page
from napari_gestalt.io.record.entry import LABELS, RECORD, Entry, output_path
from napari_gestalt.io.record.folder import Record
from napari_gestalt.io.record.hashes import hash_contents
from napari_gestalt.io.record.swap import check_inside
from napari_gestalt.io.tables import write_table

SUMMARY = "summary"
MOST_THUMBNAILS = 400
"""About 25 MB. The page still lists the other images, which are less in doubt."""

EDITED = "Its labels have been edited, and are shown here as they were. `measure` takes them anew."
LOST = "The record has lost its rows. Run it again, with --overwrite."


@dataclass(frozen=True)
class Result:
    """One image's part of the summary, and the record's files for it, where they are intact."""

    file: str
    count: int
    reading: str
    confidence: float
    warning: str
    rows: Path | None
    thumbnail: Path | None


def write_summary(record: Record) -> list[str]:
    """Bring the summary up to date, and say which files were in its way and where they are now."""
    own = record.folder / RECORD / SUMMARY
    check_inside(record.folder, own / "lock")
    own.mkdir(parents=True, exist_ok=True)
    with FileLock(own / "lock"):
        results = list(_results(record))
        writers = {
            "objects.csv": partial(_write_objects, results=results),
            "images.csv": partial(_write_images, results=results),
            "index.html": partial(_write_page, results=results),
        }
        said = []
        for name, write in writers.items():
            try:
                write(own / name)
                said += _put(record, own / name, record.folder / SUMMARY / name)
            finally:
                (own / name).unlink(missing_ok=True)
    return said


def _put(record: Record, draft: Path, path: Path) -> list[str]:
    """Replace a file that is as we left it. One that was edited is set aside, and others stay."""
    memory, new, said = draft.with_name(f"{draft.name}.json"), hash_contents(draft), []
    record.protection.check(path)
    check_inside(record.folder, path)
    ours = _hashes(memory)
    old = hash_contents(path) if path.is_file() else None
    if os.path.lexists(path) and old not in (new, *ours):
        if not (ours or record.overwrite):
            return [f"{path} is not in the folder's record, so it stays. --overwrite replaces it."]
        if ours[-1:] == [new] and not record.overwrite:
            return []  # Notes were added to it, and there is nothing new to say.
        said = [f"{path.name} was not as we left it, and is now {record.set_aside(path)}."]
    if old != new or ours != [new]:
        # Both count as ours meanwhile, so that a run which is killed here does no harm.
        _remember(memory, [*ours, new])
        with atomic(path) as target:
            draft.replace(target)
        _remember(memory, [new])
    return said


def _remember(memory: Path, hashes: list[str]) -> None:
    with atomic(memory) as draft:
        draft.write_text(json.dumps(hashes), encoding="utf-8")


def _hashes(memory: Path) -> list[str]:
    try:
        return [str(one) for one in json.loads(read_text(memory))]
    except (OSError, ValueError, TypeError):
        return []


def _results(record: Record) -> Iterator[Result]:
    """The images whose labels are still in the folder."""
    for stem, entry in record.entries().items():
        paths = {kind: output_path(record.folder, stem, kind) for kind in entry.outputs}
        labels = [kind for kind in LABELS & paths.keys() if paths[kind].exists()]
        if not labels:
            continue
        rows, thumbnail = (_intact(entry, paths, kind) for kind in ("rows", "thumbnail"))
        # Reading all the labels again would take as long as a small batch does.
        written = record.entry_path(stem).stat().st_mtime
        touched = (kind for kind in labels if _last_change(paths[kind]) > written)
        edited = not all(_intact(entry, paths, kind) for kind in touched)
        facts, chosen = entry.summary, entry.origin.channel
        channel = "" if chosen is None else f"channel {chosen}"
        warnings = [str(facts.get("warning") or ""), EDITED * edited, LOST * (rows is None)]
        yield Result(
            str(entry.origin.name),
            int(_number(facts.get("objects"), 0)),
            ", ".join(filter(None, [channel, str(facts.get("reading") or "")])),
            _number(facts.get("mean_confidence"), np.nan),
            " ".join(filter(None, warnings)),
            rows,
            thumbnail,
        )


def _last_change(path: Path) -> float:
    return max(one.stat().st_mtime for one in [path, *path.rglob("*")])


def _intact(entry: Entry, paths: dict[str, Path], kind: str) -> Path | None:
    path = paths.get(kind)
    return path if path and path.exists() and hash_contents(path) == entry.outputs[kind] else None


def _number(value: Any, missing: float) -> float:
    return value if isinstance(value, int | float) and np.isfinite(value) else missing


def _write_objects(path: Path, results: list[Result]) -> None:
    """The images' tables one under another, with no more than a row in memory."""
    sources = [result.rows for result in results if result.rows]
    names: dict[str, None] = {}
    for source in sources:
        with source.open(encoding="utf-8", newline="") as file:
            names |= dict.fromkeys(next(csv.reader(file)))
    place = {"file": -2, "frame": -1, "unit": 1}
    columns = sorted(names or ["file", "label"], key=lambda name: place.get(name, 0))
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as joined:
        writer = csv.writer(joined)
        writer.writerow(columns)
        for source in sources:
            with source.open(encoding="utf-8", newline="") as file:
                rows = ({"frame": "0"} | row for row in csv.DictReader(file))
                writer.writerows([row.get(name, "") for name in columns] for row in rows)


def _write_images(path: Path, results: list[Result]) -> None:
    fields = {"file": "file", "count": "count", "reading": "reading"}
    fields |= {"mean_confidence": "confidence", "warning": "warning"}
    write_table(
        path, {name: [getattr(one, own) for one in results] for name, own in fields.items()}
    )


def _write_page(path: Path, results: list[Result]) -> None:
    ranked = sorted(
        results, key=lambda one: (not one.warning, np.nan_to_num(one.confidence, nan=1))
    )
    doubted, total = sum(bool(one.warning) for one in results), sum(one.count for one in results)
    shown = ranked[:MOST_THUMBNAILS]
    lead = f"Images: {len(results):,}. Objects: {total:,}. Images with a warning: {doubted:,}."
    about = "The most doubtful come first. The numbers are in objects.csv and images.csv."
    body: list[object] = [tag("p", lead, class_="lead"), tag("p", about, class_="note")]
    for title, some in (("To check", shown[:doubted]), ("Least confident first", shown[doubted:])):
        body += [tag("h2", title), *map(_card, some)] * bool(some)
    rows = ([one.file, f"{one.count:,}", one.reading, _percent(one), one.warning] for one in ranked)
    heading = ["File", "Objects", "Read as", "Mean confidence", "Warning"]
    write_page(path, "Summary of the batch", [*body, tag("h2", "All images"), table(heading, rows)])


def _card(result: Result) -> Html:
    confidence = _percent(result) and f"confidence {_percent(result)}"
    facts = filter(None, [f"count {result.count:,}", confidence, result.reading])
    caption = tag("figcaption", tag("b", result.file), tag("br"), "; ".join(facts))
    shown = (
        [picture(result.thumbnail.read_bytes(), "jpeg", result.file)] if result.thumbnail else []
    )
    warning = [tag("p", result.warning, class_="warning")] * bool(result.warning)
    return tag("figure", *shown, caption, *warning, style="width: 298px")


def _percent(result: Result) -> str:
    return "" if np.isnan(result.confidence) else f"{result.confidence:.0%}"
