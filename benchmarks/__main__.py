"""Run a benchmark by its name, or list them all.

usage: python -m benchmarks [NAME [ARGUMENT...]]

A benchmark is any file of this folder that runs as a script. docs/figures.md has their results.
"""

import ast
import runpy
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def benchmarks():
    """The first line of each benchmark's docstring, by its name. Nothing is imported."""
    summaries = {}
    for path in sorted(FOLDER.glob("[!_]*.py")):
        source = path.read_text(encoding="utf-8")
        if '\nif __name__ == "__main__":' in source:
            summaries[path.stem] = (ast.get_docstring(ast.parse(source)) or "").split("\n")[0]
    return summaries


def main(name="--help", *arguments):
    known = benchmarks()
    if name in ("-h", "--help"):
        print("usage: python -m benchmarks NAME [ARGUMENT...]    (NAME --help says which)\n")
        for each, summary in known.items():
            print(f"{each:<{max(map(len, known))}}  {summary}")
        return
    if name not in known:
        sys.exit(f"There is no benchmark {name!r}. Choose one of: {', '.join(known)}.")
    script = FOLDER / f"{name}.py"
    if {"-h", "--help"} & set(arguments):
        print(ast.get_docstring(ast.parse(script.read_text(encoding="utf-8"))))
        return
    # As if the file itself were run: it imports its neighbours and reads its own arguments.
    sys.path[0], sys.argv[1:] = str(FOLDER), arguments
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
