"""Time whole `eigenlens fit` processes against the usual scripts.

Run `python -m benchmarks.commands [NAME...]`. The runs are interleaved and the best one counts.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

_PIPELINE = """
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
pca = PCA(5).fit(StandardScaler().fit_transform(X))
print(pca.explained_variance_ratio_.tolist())
"""
_POLARS = "import sys, polars\nX = polars.read_{}(sys.argv[1])"
_PANDAS = "import sys, pandas\nX = pandas.read_csv(sys.argv[1])"
# A child starts from its parent's peak memory, so a small process starts and measures each run.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Workload(NamedTuple):
    shape: tuple[int, int]
    suffix: str
    peer: str | None  # a script that takes the file
    target: str


_TALL = (1_000_000, 50)
WORKLOADS = {
    "csv": Workload(_TALL, ".csv", _POLARS.format("csv") + _PIPELINE, "3x, 500 MB"),
    "csv-wider": Workload((500_000, 100), ".csv", _POLARS.format("csv") + _PIPELINE, "3x, 500 MB"),
    "parquet": Workload(_TALL, ".parquet", _POLARS.format("parquet") + _PIPELINE, "3x, 500 MB"),
    "small": Workload((300, 8), ".csv", _PANDAS + _PIPELINE, "2.5x"),
    # This peer only reads the file.
    "wide": Workload((50, 20_000), ".csv", _POLARS.format("csv"), "0.33x"),
    "csv-10x": Workload((10_000_000, 50), ".csv", None, "500 MB"),
    "parquet-10x": Workload((10_000_000, 50), ".parquet", None, "500 MB"),
}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def generate(path: Path, n_rows: int, n_columns: int) -> None:
    """Write data with variances falling as 1/i, a noise floor and means that are not zero."""
    rng = np.random.default_rng(0)
    rank = min(n_columns, 50)
    axes = np.linalg.qr(rng.normal(size=(n_columns, rank)))[0].T
    axes *= np.sqrt(n_columns / np.arange(1, rank + 1))[:, None]
    shape = (min(n_rows, _TALL[0]), n_columns)
    values = rng.normal(size=(shape[0], rank)) @ axes + rng.normal(5, 0.1, shape)
    frame = pl.DataFrame(values.round(6), schema=[f"x{j}" for j in range(n_columns)])
    whole = pl.concat([frame.lazy()] * (n_rows // shape[0]))
    whole.sink_csv(path) if path.suffix == ".csv" else whole.sink_parquet(path)
    os.sync()


def run(*arguments: str) -> Run:
    command = [sys.executable, "-c", _MEASURE, sys.executable, *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stderr)
    seconds, peak = map(float, process.stderr.split()[-2:])
    return Run(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), process.stdout)


def compare(name: str, folder: Path, repeats: int) -> str:
    shape, suffix, peer, target = WORKLOADS[name]
    path = folder / f"{shape[0]}x{shape[1]}{suffix}"
    if not path.exists():
        generate(path, *shape)
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(run("-m", "eigenlens", "fit", str(path), "-k", "5", "--json"))
        if peer:
            theirs.append(run("-c", peer, str(path)))
    line = f"{name:12}{path.stat().st_size / 1e6:8,.0f}{min(ours).seconds:8.2f}"
    line += f"{max(r.megabytes for r in ours):8,.0f}"
    if not theirs:
        return f"{line}{'':24}  {target}"
    best = min(theirs)
    if best.output:
        shares = json.loads(ours[0].output)["explained_variance_ratio"]
        np.testing.assert_allclose(shares, json.loads(best.output), rtol=1e-6)
    ratio = best.seconds / min(ours).seconds
    return f"{line}{best.seconds:8.2f}{best.megabytes:8,.0f}{ratio:7.2f}x  {target}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--folder", type=Path, help="keep the generated files here")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"unknown workload: {', '.join(unknown)}")
    titles = ["file MB", "ours s", "ours MB", "peer s", "peer MB", "ratio"]
    print(f"{'':12}{''.join(f'{title:>8}' for title in titles)}  target")
    with tempfile.TemporaryDirectory() as scratch:
        # The tenfold files need 8 GB of disk, so they run only when named.
        for name in options.names or [name for name, work in WORKLOADS.items() if work.peer]:
            print(compare(name, options.folder or Path(scratch), options.repeats), flush=True)


if __name__ == "__main__":
    main()
