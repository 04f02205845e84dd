"""`PCA`, a drop-in replacement for scikit-learn's."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenlens import engine
from eigenlens.engine import Array, Axes, Decomposition, Moments
from eigenlens.errors import InputError
from eigenlens.estimators.frames import frame_matrix, header_of, names_of
from eigenlens.estimators.parameters import settings_of
from eigenlens.stats import likelihood
from eigenlens.stats.imputation import Imputer, decompose_incomplete

if TYPE_CHECKING:
    from eigenlens.model import Model

# After `fit`, p × p matrices are kept only up to this width (0.5 MB each), so pickles stay small.
# `partial_fit` goes on from the moments, and `model_` fills gaps from the covariance.
_KEPT_WIDTH = 256
# What `partial_fit` leaves to be worked out when one of them is first read.
_RESULTS = (
    "_decomposition",
    "_imputer",
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "mean_",
    "n_components_",
    "noise_variance_",
    "scale_",
    "singular_values_",
)


class PCA(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal component analysis.

    `X` may be a NumPy array of any real dtype, a memory map, a SciPy sparse matrix, a pandas,
    Polars or Arrow table, a Dask array or data frame, or an array API array such as CuPy's or
    PyTorch's. It is never modified. float32 and float16 give float32 results.

    Parameters
    ----------
    n_components : int, float, {"mle", "kaiser", "parallel"} or None, default=None
        A count; a share of the variance to exceed, in (0, 1]; or a rule: Minka's, Kaiser's or
        Horn's parallel analysis. None keeps min(n_samples, n_features).
    whiten : bool, default=False
        Scale scores to unit variance. The model's covariance and likelihood do not change.
    svd_solver : {"auto", "full", "covariance_eigh", "gram", "arpack", "randomized"}, default="auto"
        All meet the same accuracy contract, and "auto" picks the quickest. "arpack" and
        "randomized" both select the block Krylov solver.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Accepted for scikit-learn's sake. They change nothing, since the input is never
        overwritten and every solver runs, repeatably, until it has converged.
    standardize : bool, default=False
        Scale columns to unit variance, and so analyse the correlation matrix.
    center : bool, default=True
        Subtract the column means.
    ddof : int, default=1
        Variances, for scaling too, are divided by n - ddof.
    missing : {"error", "impute"}, default="error"
        With "impute", the mean and covariance are estimated from all observed cells, and a row
        with gaps gets its expected score.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features_in_)
        Unit eigenvectors, strongest first. The largest entry of each is positive.
    explained_variance_, explained_variance_ratio_ : array of shape (n_components_,)
    singular_values_ : array of shape (n_components_,)
    loadings_ : array of shape (n_features_in_, n_components_)
        Components times the square roots of their variances.
    mean_ : array of shape (n_features_in_,)
    scale_ : array of shape (n_features_in_,) or None
        Standard deviations, if `standardize` is set. A constant column's is 1.
    noise_variance_ : float
        The mean of the discarded variances.
    n_components_, n_samples_, n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had string column names.
    model_ : eigenlens.Model
        The same fit as a record that can be saved. It also names the solver that ran, and why.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from eigenlens import PCA
    >>> pca = PCA(n_components=2, standardize=True).fit(load_iris().data)
    >>> pca.explained_variance_ratio_.round(3)
    array([0.73 , 0.229])
    """

    # As with scikit-learn's, weights meant for a later step of a pipeline pass this one by.
    __metadata_request__fit: ClassVar = {"sample_weight": False}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": False}

    _moments: Moments | None
    _imputer: Imputer | None
    # The columns of a pandas table whose labels scikit-learn passes over, since they are not text.
    _labels: tuple[str, ...] | None = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        standardize: bool = False,
        center: bool = True,
        ddof: int = 1,
        missing: str = "error",
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.standardize = standardize
        self.center = center
        self.ddof = ddof
        self.missing = missing

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the principal components of `X`.

        Integer weights equal repeated rows. Any others are relative.
        """
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit to `X`, and return exactly what `transform` would."""
        return self._scores(self._fit(X, sample_weight))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of one or more rows. The result is that of one fit to all the batches.

        The components are found when they are next asked for. A batch that is refused leaves the
        estimator as it was.
        """
        settings, started = settings_of(self), self.__sklearn_is_fitted__()
        values = self._matrix(X) if started else engine.as_matrix(frame_matrix(X))
        if started and self._moments is None:
            raise InputError(
                "This fit kept no covariance matrix to add to.\n"
                "Use partial_fit for every batch, starting from a new PCA."
            )
        source = engine.as_source(values, sample_weight)
        if isinstance(settings.keep, int) and settings.keep > source.n_columns:
            raise InputError(
                f"n_components={settings.keep} is more than the {source.n_columns} columns."
            )
        moments = engine.add_batch(self._moments if started else None, source)
        if not started:
            self._learn_columns(X, values)
            self._convert = engine.converter(values)
        for name in _RESULTS:
            self.__dict__.pop(name, None)
        self._settings, self._moments = settings, moments
        self.n_samples_ = moments.n_rows
        return self

    def transform(self, X: Any) -> Any:
        """Return the scores of `X`: its rows, centred on the training mean, on the components."""
        return self._scores(self._matrix(X))

    def inverse_transform(self, X: Any) -> Any:
        """Return the rows, in their original units, that the scores `X` stand for."""
        check_is_fitted(self)
        scores = engine.as_matrix(frame_matrix(X))
        if scores.shape[1] != (count := self.components_.shape[0]):
            raise InputError(f"X has {scores.shape[1]} columns, but scores have {count}.")
        return engine.reconstruct(self._axes(), scores, self.whiten, check=self.missing == "error")

    def score_samples(self, X: Any) -> Any:
        """Return each row's log-likelihood under the probabilistic PCA model."""
        values = self._matrix(X)
        density = partial(likelihood.log_likelihood, self._decomposition)
        imputer = self._gap_filler()
        if imputer is None:
            return engine.map_rows(values, density, width=1, check=True)[:, 0]
        return engine.map_rows(values, lambda rows: density(imputer.fill(rows)), width=1)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of the rows of `X`."""
        return float(engine.dense(self.score_samples(X)).mean())

    def get_covariance(self) -> Any:
        """Return the covariance of the data under the probabilistic PCA model."""
        check_is_fitted(self)
        return self._convert(likelihood.model_covariance(self._decomposition))

    def get_precision(self) -> Any:
        """Return the inverse of `get_covariance`, or its pseudo-inverse if it is singular."""
        check_is_fitted(self)
        return self._convert(likelihood.model_precision(self._decomposition))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the scores: "pca0", "pca1" and so on."""
        check_is_fitted(self)
        if input_features is not None:
            if not np.array_equal(
                getattr(self, "feature_names_in_", input_features), input_features
            ):
                raise InputError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise InputError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self.n_components_)], dtype=object)

    @property
    def loadings_(self) -> Any:
        check_is_fitted(self)
        return self._convert(self._decomposition.loadings)

    @property
    def model_(self) -> "Model":
        from eigenlens.model import Model

        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", self._labels)
        return Model(
            self._decomposition,
            columns=None if names is None else tuple(names),
            imputer=self._imputer,
            whiten=bool(self.whiten),
            missing="impute" if self.missing == "impute" else "error",
        )

    def __getattr__(self, name: str) -> Any:
        if name not in _RESULTS or vars(self).get("_moments") is None:
            return object.__getattribute__(self, name)
        assert self._moments is not None
        try:
            self._publish(
                engine.decompose_moments(self._moments, self._settings, self._convert.dtype)
            )
        except InputError as error:
            raise NotFittedError(f"The batches so far have no components. {error}") from None
        return vars(self)[name]

    def __sklearn_is_fitted__(self) -> bool:
        return "n_samples_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "impute"
        return tags

    def _fit(self, X: Any, sample_weight: Any) -> Any:
        """Fit to `X`, and return it as a matrix."""
        settings, values = settings_of(self), engine.as_matrix(frame_matrix(X))
        source = engine.as_source(values, sample_weight)
        imputer: Imputer | None = None
        moments: Moments | None = None
        try:
            decomposition, moments = engine.decompose_with_moments(source, settings)
        except engine.MissingValueError:
            if self.missing != "impute":
                raise
            decomposition, imputer = decompose_incomplete(source, settings)
        self._learn_columns(X, values)
        self._settings, self._convert = settings, engine.converter(values)
        self._moments = moments if source.n_columns <= _KEPT_WIDTH else None
        self.n_samples_ = decomposition.n_rows
        self._publish(decomposition, imputer)
        return values

    def _publish(self, decomposition: Decomposition, imputer: Imputer | None = None) -> None:
        if len(decomposition.mean) > _KEPT_WIDTH and self.missing != "impute":
            decomposition = replace(decomposition, covariance=None)
        convert, variances, scale = self._convert, decomposition.variances, decomposition.scale
        if imputer is None and self.missing == "impute":
            # Built now, since scikit-learn forbids `transform` to change the estimator.
            imputer = Imputer.from_decomposition(decomposition)
        self._decomposition, self._imputer = decomposition, imputer
        self.n_components_ = len(variances)
        self.components_ = convert(decomposition.components)
        self.explained_variance_ = convert(variances)
        self.explained_variance_ratio_ = convert(decomposition.shares)
        freedom = decomposition.n_samples - decomposition.ddof
        self.singular_values_ = convert(np.sqrt(variances * freedom))
        self.noise_variance_ = convert.dtype(decomposition.noise_variance)
        self.mean_ = convert(decomposition.mean)
        self.scale_ = None if scale is None else convert(scale)

    def _axes(self) -> Axes:
        """Read the public attributes, so that a caller's edits count as they do in scikit-learn."""
        host, scale = engine.host, self.scale_
        mean, exact = host(self.mean_), self._decomposition.mean
        if mean.dtype != exact.dtype:
            # float32 cannot hold a large mean closely enough to centre rows on it.
            mean = mean + (exact - exact.astype(mean.dtype))
        return Axes(
            mean,
            None if scale is None else host(scale),
            host(self.components_),
            host(self.explained_variance_),
            self._decomposition.column_variances,
        )

    def _scores(self, values: Any) -> Any:
        imputer = self._gap_filler()
        fill = None if imputer is None else imputer.fill
        return engine.project(self._axes(), values, self.whiten, check=True, fill=fill)

    def _gap_filler(self) -> Imputer | None:
        if self.missing != "impute":
            return None
        return self._imputer or Imputer.from_decomposition(self._decomposition)

    def _learn_columns(self, X: Any, values: Any) -> None:
        if hasattr(X, "columns"):
            validate_data(self, header_of(X), skip_check_array=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
        unrecorded = hasattr(X, "iloc") and "feature_names_in_" not in vars(self)
        self._labels, self.n_features_in_ = names_of(X) if unrecorded else None, values.shape[1]

    def _matrix(self, X: Any) -> Any:
        """Return `X` as a matrix, if it has the columns that were fitted."""
        state = vars(self)
        if "n_samples_" not in state:
            check_is_fitted(self)
        values = engine.as_matrix(X if type(X) is np.ndarray else frame_matrix(X))
        if "feature_names_in_" in state or hasattr(X, "columns"):
            validate_data(self, header_of(X), reset=False, skip_check_array=True)
        if values.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return values
