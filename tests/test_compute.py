import os
import subprocess
import sys

SAMPLE = (
    "from napari_gestalt.prior import builtin_prior as p; print(p('nuclei').sample(1).tolist())"
)


def test_a_seed_gives_the_same_samples_when_compiling_and_from_the_cache(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "0"}
    first, second = (
        subprocess.check_output([sys.executable, "-c", SAMPLE], env=variables) for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert first == second
