"""HTML pages that stand alone: no script, nothing to fetch, and users' text stays text."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from napari_gestalt.io.files import PathLike, atomic, printable

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""Tells the browser to run and fetch nothing, whatever the page holds."""

STYLE = """
body {font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
      max-width: 62em; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word}
h2 {margin-top: 1.8em; border-bottom: 1px solid #d8dee4}
h3 {margin: 1em 0 0.2em; font-size: 1em}
table {border-collapse: collapse; font-variant-numeric: tabular-nums; display: block;
       overflow-x: auto; margin: 0.8em 0}
th, td {text-align: left; padding: 0.2em 1.2em 0.2em 0; border-bottom: 1px solid #e6eaee}
img {max-width: 100%; vertical-align: top}
figure {display: inline-block; vertical-align: top; margin: 0 0.8em 0.8em 0}
summary {cursor: pointer}
figcaption, .note {color: #57606a; font-size: 0.9em}
.lead {font-size: 1.15em}
.warning {background: #fff6dd; border-left: 4px solid #d98e04; padding: 0.4em 0.8em}
"""


class Html(str):
    """Markup that this module made. Any other text is escaped on its way into a page."""


def markup(content: object) -> Html:
    """Markup as it is, and anything else as escaped text."""
    return content if isinstance(content, Html) else Html(escape(printable(str(content))))


def tag(name: str, /, *content: object, **attributes: object) -> Html:
    """An element. In an attribute's name, `_` is a hyphen, and a last one is dropped.

    Examples
    --------
    >>> print(tag("p", "a < b", tag("b", 1), class_="note"))
    <p class="note">a &lt; b<b>1</b></p>
    """
    named = {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()}
    start = name + "".join(f' {key}="{markup(str(value))}"' for key, value in named.items())
    if name in ("img", "meta", "br"):
        return Html(f"<{start}>")
    return Html(f"<{start}>{''.join(map(markup, content))}</{name}>")


def table(heading: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    """A table with a row of headings."""
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in heading)), *body)


def picture(data: bytes, kind: str, description: str) -> Html:
    """A picture inside the page. `kind` is "png", "jpeg" or "svg+xml"."""
    encoded = base64.b64encode(data).decode()
    return tag("img", src=f"data:image/{kind};base64,{encoded}", alt=description)


def write_page(path: PathLike, title: str, body: Iterable[object]) -> None:
    """Save a page under its title."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(STYLE)),
    )
    page = tag("html", head, tag("body", tag("h1", title), *body), lang="en")
    with atomic(Path(path)) as draft:
        draft.write_text(f"<!DOCTYPE html>\n{page}\n", encoding="utf-8")
