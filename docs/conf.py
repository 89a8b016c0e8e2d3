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
smartquotes = False  # which would turn the dashes of an option into one

default_role = "py:obj"  # `segment` in a docstring is a link
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"  # NumPy's ArrayLike alone expands to five lines
autodoc_preserve_defaults = True
napoleon_google_docstring = napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style"), "Returns"]


def without_fields(app, what, name, member, options, signature, returns):
    """Results are made by the functions, so their constructors are of no use to a reader."""
    made_by_users = name.endswith((".Hint", ".Outline", ".OutlineSet"))
    return ("", None) if what == "class" and not made_by_users else None


def setup(app):
    app.connect("autodoc-process-signature", without_fields)
