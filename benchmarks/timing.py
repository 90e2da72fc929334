"""What the benchmarks share: timers, and the table that they print."""

import subprocess
import sys
import tempfile
import time

import numpy as np

# A child inherits its parent's peak memory, so a small process starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
result = subprocess.run(sys.argv[1:], capture_output=True, text=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(result.stderr[-2000:] if result.returncode else 0)
"""
LADDER = [sys.executable, "-m", "ladder_likelihoods.cli"]


def per_call(functions, points, seconds=3.0):
    """The median time of each function on these points. They take turns, so that all meet the same load."""
    times = {name: [] for name in functions}
    for function in functions.values():
        function(points[-1])
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or not all(times.values()):
        for name, function in functions.items():
            start, calls = time.perf_counter(), 0
            # A turn is long enough to warm the caches, as a chain does.
            while time.perf_counter() - start < 0.2:
                for point in points:
                    function(point)
                calls += len(points)
            times[name].append((time.perf_counter() - start) / calls)
    return {name: float(np.median(values)) for name, values in times.items()}


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def command(*arguments, folder=None):
    """The wall time in seconds and the peak memory in MB of a command, run in an empty folder."""
    with tempfile.TemporaryDirectory() as empty:
        launch = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)]
        result = subprocess.run(launch, cwd=folder or empty, stdout=subprocess.PIPE, text=True, check=True)
    seconds, memory = map(float, result.stdout.split())
    return seconds, memory


def show(name, seconds, note=""):
    value, unit = (
        (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "us")
    )
    print(f"{name:68}{value:9.3g} {unit:3}{note}", flush=True)


def compare(title, times, reference):
    print(f"\n{title}")
    for name, seconds in times.items():
        show(f"  {name}", seconds, f"{seconds / times[reference]:9.3g} x")
