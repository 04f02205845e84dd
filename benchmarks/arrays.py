"""Time `PCA` against its peers: `python -m benchmarks.arrays [WORD...]`, or `--random COUNT`."""

import argparse
import logging
import warnings
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn import decomposition
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.timing import duration, peak_megabytes, race
from eigenlens import PCA

# Beyond this many operations, a peer's full decomposition cannot be the fastest and takes minutes.
HOPELESS = 1e12
# intelex decomposes a p × p matrix even for wide data.
WIDEST_INTELEX = 2000


@dataclass(frozen=True)
class Workload:
    n: int
    p: int
    dtype: str
    k: int | None
    target: float | None = None
    standardize: bool = False
    density: float | None = None

    def __str__(self):
        notes = " standardised" * self.standardize
        notes += f" sparse {self.density:.1%}" if self.density else ""
        return f"{self.n}x{self.p} {self.dtype} k={self.k or 'all'}{notes}"

    def data(self):
        if self.density:
            return data.scattered(self.n, self.p, self.density, self.dtype)
        return data.dense(self.n, self.p, self.dtype)


WORKLOADS = [
    Workload(2_000_000, 32, "float64", 5, 3),
    Workload(2_000_000, 32, "float64", 5, 10, standardize=True),
    Workload(70_000, 784, "float64", 50, 1),
    Workload(70_000, 784, "float64", 50, 2, standardize=True),
    Workload(70_000, 784, "uint8", 50, 2.5),
    Workload(200_000, 768, "float32", 128, 1),
    Workload(8_000, 1_000, "float64", None, 2),
    Workload(10_000, 4_000, "float64", 20, 3),
    Workload(1_000, 50_000, "float64", 10, 3),
    Workload(60_000, 2_000, "float32", 50, 2.5, density=0.08),
    Workload(20_000, 20_000, "float32", 50, 2.5, density=0.035),
]


def peers_for(X, k, exact_too=False):
    """Return the peers' estimators that can take `X`."""
    n, p = X.shape
    peers = {"scikit-learn": decomposition.PCA(k, random_state=0)}
    if k and k < min(n, p) and not sparse.issparse(X):
        peers["arpack"] = decomposition.PCA(k, svd_solver="arpack", random_state=0)
    if not sparse.issparse(X) and p <= max(n, WIDEST_INTELEX) and (intelex := load_intelex()):
        peers["intelex"] = intelex(k, random_state=0)
    if exact_too and not sparse.issparse(X) and 30 * n * p * min(n, p) < HOPELESS:
        peers["full"] = decomposition.PCA(k, svd_solver="full")
    return peers


def load_intelex():
    try:
        from sklearnex.decomposition import PCA as IntelexPCA
    except ImportError:
        return None
    logging.getLogger("sklearnex").setLevel(logging.ERROR)
    return IntelexPCA


def errors(variances, truth, dtype):
    """Return the largest relative error of the variances, and whether they meet the contract."""
    found, exact = np.sqrt(np.asarray(variances, float)), np.sqrt(truth)
    real = exact > 1e-6 * exact[0]
    relative, eps = (1e-5, 2.0**-23) if dtype == "float32" else (1e-9, 2.0**-52)
    right = (abs(found - exact) <= relative * exact + 100 * eps * exact[0])[real].all()
    return abs(found[real] ** 2 / truth[real] - 1).max(), right


def compare(name, ours, peers, target=None, error=None, right_only=False, extra=""):
    """Print one row against the fastest peer, and return the ratio."""
    times, results = race({"ours": ours, **peers})
    found = {who: error(result) for who, result in results.items()} if error else {}
    right = [who for who in peers if not right_only or found[who][1]]
    peer = min(right or peers, key=times.get)
    ratio = times[peer] / times["ours"]
    line = f"{name:46} {duration(times['ours']):>9} {peer:>13} {duration(times[peer]):>9}"
    line += f" {ratio:6.2f}× {f'({target}×)' if target else '':6}"
    if error:
        line += f" errors {found['ours'][0]:.0e} / {found[peer][0]:.0e}"
        line += " OURS IS WRONG" * (not found["ours"][1]) + " no peer is right" * (not right)
    print(f"{line} {peak_megabytes(ours):5.0f} MB {extra}", flush=True)
    return ratio if right else float("inf")


def time_fit(workload, right_only=False):
    X, n = workload.data(), workload.n
    truth = data.true_variances(X, workload.k or min(X.shape), workload.standardize)

    def fit_peer(peer):
        if not workload.standardize:
            return peer.fit(X).explained_variance_
        # StandardScaler divides by n, and PCA by n - 1.
        return peer.fit(StandardScaler().fit_transform(X)).explained_variance_ * (n - 1) / n

    pca = PCA(workload.k, standardize=workload.standardize)
    extra = pca.fit(X).model_.decomposition.solver
    if extra == "covariance" and not workload.density:
        floats = X.astype(np.result_type(X, np.float32), copy=False)
        extra += f", bare product {duration(race({'': lambda: floats.T @ floats})[0][''])}"
    return compare(
        str(workload),
        lambda: pca.fit(X).explained_variance_,
        {
            name: partial(fit_peer, peer)
            for name, peer in peers_for(X, workload.k, right_only).items()
        },
        workload.target,
        partial(errors, truth=truth, dtype=workload.dtype),
        right_only,
        extra,
    )


def time_method(name, method, X, k, target=None, argument=None):
    estimators = {"ours": PCA(k), **peers_for(X, k)}
    if method != "fit":
        estimators.pop("arpack", None)
    argument = X if argument is None else argument
    calls = {who: partial(getattr(pca.fit(X), method), argument) for who, pca in estimators.items()}
    return compare(name, calls.pop("ours"), calls, target)


def time_doors():
    """The other methods, and data frames."""
    import pandas as pd
    import polars as pl

    for n, p, dtype, k in [(2_000_000, 32, "float64", 5), (100_000, 768, "float32", 128)]:
        X, name = data.dense(n, p, dtype), f"{n}x{p} {dtype} k={k}"
        time_method(f"{name} fit_transform", "fit_transform", X, k)
        time_method(f"{name} transform", "transform", X, k)
        scores = PCA(k).fit_transform(X)
        time_method(f"{name} inverse_transform", "inverse_transform", X, k, argument=scores)
        time_method(f"{name} fit, pandas", "fit", pd.DataFrame(X), k)
        columns = {f"x{j}": X[:, j].copy() for j in range(p)}
        time_method(f"{name} fit, Polars", "fit", pl.DataFrame(columns), k)


def time_batches():
    X = data.dense(400_000, 100)

    def feed(make):
        pca = make(10)
        for batch in np.split(X, 40):
            pca.partial_fit(batch)
        return pca.explained_variance_

    error = partial(errors, truth=data.true_variances(X, 10), dtype="float64")
    peers = {"Incremental": partial(feed, decomposition.IncrementalPCA)}
    compare("400000x100 float64 k=10 partial_fit", partial(feed, PCA), peers, 15, error)


def time_dask():
    import dask.array as da
    from dask_ml.decomposition import PCA as DaskPCA

    X = data.dense(400_000, 100)
    chunked = da.from_array(X, chunks=(50_000, -1)).persist()
    error = partial(errors, truth=data.true_variances(X, 10), dtype="float64")
    peers = {"dask-ml": lambda: DaskPCA(10, random_state=0).fit(chunked).explained_variance_}
    ours = lambda: PCA(10).fit(chunked).explained_variance_  # noqa: E731
    compare("400000x100 float64 k=10 Dask", ours, peers, 6, error)


def time_random(count, seed):
    """Draw shapes, dtypes and k, and race the fastest peer that meets the accuracy contract."""
    rng, ratios = np.random.default_rng(seed), {}
    while len(ratios) < count:
        n, p = (int(10 ** rng.uniform(1, top)) for top in (6, 4.5))
        is_sparse = rng.random() < 0.2 and min(n, p) > 200
        if not 1e3 <= n * p <= (2e8 if is_sparse else 2e7):
            continue
        k = max(1, int(min(n, p, 400) ** rng.uniform(0, 0.9)))
        k = None if rng.random() < 0.2 and not is_sparse else k
        dtype = rng.choice(["float64", "float32", "float64", "uint8"][: 2 if is_sparse else 4])
        density = 10 ** rng.uniform(-2.5, -1) if is_sparse else None
        workload = Workload(n, p, str(dtype), k, density=density)
        ratios[workload] = time_fit(workload, right_only=True)
    print("\nThe worst ratios:")
    for workload in sorted(ratios, key=ratios.get)[:8]:
        print(f"{workload!s:46} {ratios[workload]:6.2f}×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--random", type=int, metavar="COUNT")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'workload':46} {'ours':>9} {'fastest peer':>13} {'time':>9} {'ratio':>7} target")
    if arguments.random:
        return time_random(arguments.random, arguments.seed)

    iris = load_iris().data
    scored = {str(workload): partial(time_fit, workload) for workload in WORKLOADS}
    scored["Iris fit"] = partial(time_method, "Iris fit", "fit", iris, 2, 2.5)
    scored["one row"] = partial(time_method, "one row transform", "transform", iris, 2, 8, iris[:1])
    rows = {**scored, "partial_fit": time_batches, "Dask": time_dask, "doors": time_doors}
    words = arguments.words or [""]
    ratios = {name: run() for name, run in rows.items() if any(word in name for word in words)}
    if scored.keys() <= ratios.keys():
        print(f"Geometric mean down to one row: {geometric_mean(map(ratios.get, scored)):.2f}×")
    return None


if __name__ == "__main__":
    main()
