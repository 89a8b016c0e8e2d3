"""Set up `.venv` and run the whole loop on the sample: python3 scripts/demo.py

The results and a picture go to demo-output/. Where there is a display, napari opens on them.
"""

import sys
from pathlib import Path

from environment import PYTHON, ROOT, has_display, install, install_graphics, run

OUTPUT = Path("demo-output")
IMAGE, LABELS = (Path("sample_data", kind, "nuclei.png") for kind in ("images", "labels"))


def loop():
    print("This takes a few minutes, most of them for learning and for compiling the kernels.")
    command = PYTHON, "-m", "napari_gestalt"
    model = OUTPUT / "model.json"
    run(*command, "contours", LABELS, "-o", OUTPUT / "examples.geojson", "--overwrite")
    run(*command, "learn", LABELS, "--images", IMAGE, "-o", model, "--overwrite")
    run(*command, "sample", model, "-n", 64, "-o", OUTPUT / "samples.geojson", "--overwrite")
    extras = "--outlines", "--table", "--field", "--overlay", "--overwrite"
    run(*command, "segment", IMAGE, "--model", model, "-o", OUTPUT, *extras)
    print(f"The results are in {ROOT / OUTPUT}, and the picture is overlays/nuclei.png there.")


def show():
    import napari

    import napari_gestalt as ng
    from napari_gestalt.contours import join_rings

    viewer = napari.Viewer(title="napari-gestalt")
    image = ng.read_image(ROOT / IMAGE).pixels
    field = ng.read_image(ROOT / OUTPUT / "fields" / "nuclei.tif").pixels
    viewer.add_image(field, name="diffusion", colormap="twilight_shifted", visible=False)
    viewer.add_image(ng.entropy(field), name="entropy", colormap="magma", visible=False)
    samples = ng.read_outlines(ROOT / OUTPUT / "samples.geojson").outlines
    beside = [join_rings(outline) + (0, image.shape[1] + 20) for outline in samples]  # noqa: RUF005
    viewer.add_shapes(beside, shape_type="polygon", name="sampled shapes", edge_width=0)
    viewer.add_image(image, name="nuclei")
    viewer.add_labels(ng.read_labels(ROOT / OUTPUT / "nuclei.tif").pixels, name="segmented")
    viewer.window.add_plugin_dock_widget("napari-gestalt", "Segment objects")
    viewer.reset_view()
    napari.run()


def main():
    if sys.argv[1:] == ["--show"]:
        show()
        return
    # Unlike pip, uv leaves modules uncompiled, and each start would parse SciPy and numba anew
    # wherever Python may not write their bytecode.
    install("qt", "--compile-bytecode")
    loop()
    if has_display():
        install_graphics({})
        run(PYTHON, Path(__file__).resolve(), "--show")


if __name__ == "__main__":
    main()
