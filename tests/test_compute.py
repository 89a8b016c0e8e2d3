import os
import subprocess
import sys

import pytest

from napari_gestalt.compute import parallel_map, thread_count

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


def test_nested_maps_keep_their_order():
    found = parallel_map(lambda i: parallel_map(lambda j: (i, j), range(7)), range(9))
    assert found == [[(i, j) for j in range(7)] for i in range(9)]


def test_a_map_raises_its_first_error_and_stops():
    seen = []

    def fail(index):
        seen.append(index)
        raise ValueError(index)

    with pytest.raises(ValueError, match=r"^0$"):
        parallel_map(fail, range(1000))
    assert len(seen) <= thread_count()


@pytest.mark.skipif(sys.platform != "linux" or thread_count() < 2, reason="It forks two threads")
def test_a_forked_process_has_threads_of_its_own():
    code = """
import os, threading
from napari_gestalt.compute import parallel_map
def meet():
    barrier = threading.Barrier(2, timeout=20)
    parallel_map(lambda _: barrier.wait(), range(2))
meet()
if not os.fork():
    meet()
    os._exit(0)
raise SystemExit(os.wait()[1] != 0)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
