"""The time and peak memory of a command, for the benchmarks."""

import subprocess
import sys

# A child's peak memory counts its parent's at the fork, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def run_python(*arguments, folder=None, cpu=False):
    """Seconds, by the clock or else of CPU, and peak bytes of a new Python process."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    wall, used, peak = map(float, subprocess.check_output(command, cwd=folder).split())
    return used if cpu else wall, peak * (1 if sys.platform == "darwin" else 1024)
