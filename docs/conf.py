"""How Sphinx builds the site: python -m sphinx -W docs site"""

import napari_gestalt

project = html_title = "napari-gestalt"
release = napari_gestalt.__version__
html_show_copyright = html_copy_source = False
html_theme = "furo"
html_static_path = ["style"]
html_css_files = ["tables.css"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 4  # so that links to headings are those that work in the repository too

smartquotes_action = "D"  # dashes only: quotes in docstrings are those of Python strings
default_role = "py:obj"  # `segment` in a docstring is a link
add_module_names = False
autodoc_default_options = {"member-order": "bysource"}
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # NumPy's ArrayLike alone expands to five lines
autodoc_preserve_defaults = True
napoleon_google_docstring = napoleon_use_param = napoleon_attr_annotations = False
napoleon_custom_sections = [("Attributes", "params_style"), "Returns"]


MADE_BY_USERS = "Hint", "Mender", "Outline", "OutlineSet", "Teacher", "TrainingSet"


def short_signature(app, what, name, member, options, signature, returns):
    """Hide the constructors of results, and show which result a function returns."""
    if what == "class":
        return None if member.__name__ in MADE_BY_USERS else ("", None)
    result = getattr(member, "__annotations__", {}).get("return")
    if what == "function" and getattr(result, "__module__", "").startswith("napari_gestalt"):
        return signature, result.__name__
    return None


def untyped(app, what, name, member, options, lines):
    """Napoleon takes whatever precedes a property's first colon for its type."""
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-signature", short_signature)
    app.connect("autodoc-process-docstring", untyped, priority=100)
