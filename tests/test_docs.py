"""What the docs' own build does not check: the README, the commands shown, and the pictures."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import napari_gestalt as ng
from napari_gestalt.cli.parser import parse

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def links(page):
    """The file and the heading of each link within the project."""
    for target in re.findall(r"\]\(([^)\s]+)\)", text_of(page)):
        if "://" not in target:
            path, _, heading = target.partition("#")
            yield (page.parent / path).resolve() if path else page, heading


def headings(page):
    titles = re.findall(r"(?m)^#+ (.*)", text_of(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def rows(page):
    lines = (line for line in text_of(page).splitlines() if line.startswith("| "))
    return [line.replace("**", "").strip("| ").split(" | ") for line in lines]


def test_the_readmes_links_lead_somewhere():
    found = list(links(README))
    assert len(found) > 10
    assert [
        (path, heading)
        for path, heading in found
        if not path.exists() or (heading and heading not in headings(path))
    ] == []


def test_every_picture_is_shown():
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set((ROOT / "docs" / "images").resolve().iterdir()) - shown == set()


def test_the_commands_that_are_shown_parse():
    shown = r"(?m)^ *napari-gestalt (.*)|\| `napari-gestalt ([^`]*)` \|"
    lines = ["".join(found) for page in PAGES for found in re.findall(shown, text_of(page))]
    commands = [words for words in map(shlex.split, lines) if "-o" in words or "--measure" in words]
    assert len(commands) > 20
    for words in commands:
        try:
            parse(words)
        except SystemExit:
            pytest.fail(f"The docs show `napari-gestalt {shlex.join(words)}`.")


def test_the_readmes_scores_are_those_on_the_page_of_figures():
    scores = [row[1:] for row in rows(README) if row[-1].isdigit()]
    assert scores
    figures = [re.findall(r"[\w.]+", " ".join(row)) for row in rows(ROOT / "docs" / "figures.md")]
    for name, ours, peers in scores:
        own = [set(words) for words in figures if words[:1] == name.split()[:1]]
        assert any({ours, peers} <= words for words in own), name


def test_the_benchmarks_that_are_shown_are_listed():
    command = sys.executable, "-m", "benchmarks"
    listed = re.findall(r"(?m)^(\w+)  ", subprocess.check_output(command, cwd=ROOT, text=True))
    shown = {
        name for page in PAGES for name in re.findall(r"-m benchmarks ([a-z_]+)", text_of(page))
    }
    assert len(shown) > 10
    assert shown <= set(listed)
    assert "labelled_data" not in listed


def test_the_api_reference_has_every_public_name():
    page = text_of(ROOT / "docs" / "reference" / "api.md")
    assert set(ng.__all__) - set(re.findall(r"\.\. auto\w+:: (\w+)\n", page)) == set()
