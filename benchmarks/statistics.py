"""Time each statistic against its nearest Python peer: python -m benchmarks.statistics [NAME...]

Both sides start from the raw rows, so our times include the fit. The exceptions are rotation and
scoring rows with gaps, where both start from a fitted model.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import prince
from factor_analyzer import calculate_bartlett_sphericity, calculate_kmo
from process_improve import multivariate
from scipy import stats
from sklearn.decomposition import PCA as SklearnPCA
from statsmodels.multivariate.factor_rotation import promax, rotate_factors
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA

from benchmarks.data import dense
from benchmarks.timing import duration, race
from eigenlens.engine import Settings, as_source, decompose, project
from eigenlens.stats import interpretation, outliers
from eigenlens.stats.adequacy import adequacy
from eigenlens.stats.bootstrap import bootstrap
from eigenlens.stats.imputation import decompose_with_gaps
from eigenlens.stats.limits import limits_for
from eigenlens.stats.parallel import simulate
from eigenlens.stats.retention import rule_for
from eigenlens.stats.rotation import rotate
from eigenlens.stats.supplementary import category_sums, numeric_sums

K = 5
RESAMPLES = 100


def fit(X, keep=K, weights=None, **options):
    return decompose(as_source(X, weights), Settings(keep, **options))


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def centred_frame(X):
    return pd.DataFrame(X - np.nanmean(X, axis=0))


def gaps(X):
    gappy, truth = with_gaps(X), fit(X).variances

    def ours():
        return error(decompose_with_gaps(as_source(gappy), Settings(K))[0].variances)

    def peer():
        found = StatsmodelsPCA(gappy, ncomp=K, standardize=False, missing="fill-em")
        return error(found.eigenvals / (len(X) - 1))

    def error(variances):
        return f"{np.abs(variances / truth - 1).max():.1%} off"

    return ours, "statsmodels", peer


def scoring_gaps(X):
    found, imputer = decompose_with_gaps(as_source(X), Settings(K))
    model, gappy = multivariate.PCA(K).fit(centred_frame(X)), with_gaps(X)
    return (
        lambda: project(found, imputer.fill(gappy)),
        "process-improve",
        lambda: model.project(centred_frame(gappy)),
    )


def weights(X):
    frame, weights = pd.DataFrame(X), np.random.default_rng(0).uniform(1, 3, len(X))
    return (
        lambda: fit(X, weights=weights, standardize=True),
        "prince",
        lambda: prince.PCA(n_components=K).fit(frame, sample_weight=weights),
    )


def parallel(X):
    def ours():
        simulate.cache_clear()
        return f"keeps {len(fit(X, rule_for('parallel'), standardize=True).variances)}"

    def peer():
        found = multivariate.PCA.parallel_analysis(X, n_simulations=100, random_state=0)
        return f"keeps {found.n_components}"

    return ours, "process-improve", peer


def parallel_beside_fit(X):
    rule = rule_for("parallel")
    count = len(fit(X, rule, standardize=True).variances)
    return (
        lambda: fit(X, rule, standardize=True),
        "our fixed count",
        lambda: fit(X, count, standardize=True),
    )


def mle(X):
    return (
        lambda: f"keeps {len(fit(X, rule_for('mle'), full_spectrum=True).variances)}",
        "scikit-learn",
        lambda: f"keeps {SklearnPCA('mle').fit(X).n_components_}",
    )


def quality(X):
    frame = pd.DataFrame(X)

    def ours():
        found = fit(X, standardize=True)
        return (
            interpretation.correlations(found) ** 2,
            interpretation.variable_contributions(found),
            interpretation.row_cos2(found, X),
            interpretation.row_contributions(found, project(found, X), 1 / len(X)),
        )

    def peer():
        model = prince.PCA(n_components=K).fit(frame)
        return (
            model.column_cosine_similarities_,
            model.column_contributions_,
            model.row_cosine_similarities(frame),
            model.row_contributions_,
        )

    return ours, "prince", peer


def supplementary(X):
    frame, active, codes = pd.DataFrame(X), X[:, 2:].copy(), np.arange(len(X)) % 4

    def ours():
        found = fit(active, standardize=True)
        scores = project(found, active)
        numeric = [numeric_sums(scores, column).correlations for column in X.T[:2]]
        return numeric, category_sums(found, active, codes).eta2

    def peer():
        model = prince.PCA(n_components=K).fit(frame, supplementary_columns=[0, 1])
        return model.column_correlations, model.transform(frame).groupby(codes).mean()

    return ours, "prince", peer


def kmo_and_bartlett(X):
    return (
        lambda: adequacy(fit(X, standardize=True)).p_value,
        "factor-analyzer",
        lambda: (calculate_kmo(X), calculate_bartlett_sphericity(X)),
    )


def varimax(X):
    found = fit(X, standardize=True)
    unit = found.loadings / np.linalg.norm(found.loadings, axis=1, keepdims=True)
    return lambda: rotate(found, "varimax"), "statsmodels", lambda: rotate_factors(unit, "varimax")


def oblique(X):
    found = fit(X, standardize=True)
    return lambda: rotate(found, "promax"), "statsmodels", lambda: promax(found.loadings, 4)


def monitoring(X):
    def ours():
        found = fit(X)
        limits = limits_for(found, as_source(X))
        return limits, outliers.distances(found, X), outliers.contributions(found, X)

    def peer():
        model = multivariate.PCA(K).fit(frame := centred_frame(X))
        limits = model.hotellings_t2_limit(), model.spe_limit()
        return limits, model.t2_contributions(frame), model.spe_contributions(frame)

    return ours, "process-improve", peer


def intervals(X):
    def shares(rows):
        return SklearnPCA(K).fit(X[rows]).explained_variance_ratio_

    # None of the peers has a bootstrap for PCA, so this is what their users write.
    def peer():
        rows = (np.arange(len(X)),)
        return stats.bootstrap(rows, shares, n_resamples=RESAMPLES, method="percentile", batch=1)

    return lambda: bootstrap(fit(X), as_source(X), RESAMPLES), "SciPy + sklearn", peer


SMALL, TALL, WIDE = (150, 12), (100_000, 50), (100, 10_000)
FEATURES = {
    "gaps": (gaps, [SMALL, (20_000, 50), (2000, 380), (100, 2000)]),
    "scoring-gaps": (scoring_gaps, [SMALL, (5000, 50), (100, 1000)]),
    "weights": (weights, [SMALL, TALL, WIDE]),
    "parallel": (parallel, [SMALL, (10_000, 50), (100, 2000)]),
    "beside-fit": (parallel_beside_fit, [(100, 60_000), (1000, 20_000), (3000, 3000)]),
    "mle": (mle, [SMALL, (5000, 200)]),
    "quality": (quality, [SMALL, TALL, WIDE]),
    "supplementary": (supplementary, [SMALL, TALL, WIDE]),
    "adequacy": (kmo_and_bartlett, [SMALL, TALL, (5000, 500)]),
    "varimax": (varimax, [SMALL, (100, 1000)]),
    "promax": (oblique, [SMALL, (100, 1000)]),
    "outliers": (monitoring, [SMALL, (2000, 20), TALL, WIDE]),
    "bootstrap": (intervals, [SMALL, TALL, (100, 400)]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(FEATURES))
    names = parser.parse_args().names or FEATURES
    if unknown := set(names) - set(FEATURES):
        parser.error(f"no such feature: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    print(f"{'feature':14} {'shape':>12} {'ours':>9} {'peer':>16} {'time':>9} {'ratio':>8}")
    for name in names:
        prepare, shapes = FEATURES[name]
        for n, p in shapes:
            ours, peer_name, peer = prepare(dense(n, p))
            times, results = race({"ours": ours, "peer": peer})
            answers = [f"{who} {text}" for who, text in results.items() if isinstance(text, str)]
            print(
                f"{name:14} {f'{n:,}×{p:,}':>12} {duration(times['ours']):>9} {peer_name:>16} "
                f"{duration(times['peer']):>9} {times['peer'] / times['ours']:7.2f}×",
                ", ".join(answers),
                flush=True,
            )


if __name__ == "__main__":
    main()
