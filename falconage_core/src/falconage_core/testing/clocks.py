"""The checks of a clock's model, on synthetic samples."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from falconage_core.arrays import Floats, Ints
from falconage_core.data.dataset import Dataset
from falconage_core.errors import FalconError, listed, plugin_code
from falconage_core.io.matrices.betas import OVERSHOOT
from falconage_core.markers import vocabulary
from falconage_core.missing import Impute
from falconage_core.models import Inputs, Linear, load_model
from falconage_core.probes import cpg_of, is_site
from falconage_core.samples import SampleTable
from falconage_core.scoring.score import score
from falconage_core.scoring.scorer import WHOLE_ARRAY
from falconage_core.scoring.selection import SMALLEST_COHORT
from falconage_core.source import Declared, Matrix, Moments, Source
from falconage_core.specs import METHYLATION, Clock
from falconage_core.testing.vector import standard_inputs, standard_score

SAMPLES = SMALLEST_COHORT + 2
AGREEMENT = 1e-9
SINGLE_PRECISION = 1e-5


def features_are_as_declared(clock: Clock) -> None:
    model = _trial(clock).model
    features, file = model.features, clock.features.file
    if len(features) != clock.n_features:
        raise FalconError(
            f"It declares {clock.n_features} features and reads {len(features)}. "
            f"Set `n_features = {len(features)}`, or mend {file}."
        )
    if twice := [feature for feature, count in Counter(features).items() if count > 1]:
        raise FalconError(f"{file} repeats {listed(twice)}. Give each feature one row.")
    if clock.modality != METHYLATION:
        vocabulary.core().extended(clock.markers)  # refuses a known marker in another unit
        own = vocabulary.Vocabulary().extended(clock.markers)
        for feature in (feature for feature in features if feature not in own):
            if heading := own.read_heading(feature):
                raise FalconError(
                    f"{file} lists {feature}, so the units and limits of the marker "
                    f"{heading.markers[0].id} do not apply to it. Write the marker's id there."
                )
        return
    if strange := [repr(f) for f in features if not is_site(f) or f != cpg_of(f.strip())]:
        raise FalconError(
            f"{file} lists {listed(strange)}, which no matrix of betas will match. Write CpG ids "
            "without suffixes, put an intercept in the manifest, or declare another `modality`."
        )
    if "fill" in model.table and (np.abs(model.table["fill"] - 0.5) > 0.5 + OVERSHOOT).any():
        raise FalconError(f"The `fill` column of {file} must hold betas, from 0 to 1.")


def scores_its_test_vector(clock: Clock) -> None:
    model = _trial(clock).model
    with plugin_code(f"The model of {clock.id}"):
        found = standard_score(model)
    if not np.isfinite(found):
        raise FalconError(
            "It gives the standard sample no score. State inputs that it accepts in the "
            "manifest, as `values = { feature = 1.0, age = 60 }` under [test]."
        )
    remedy = (
        f"Once you have verified the clock against your own code, put `score = {found:.12g}` "
        "under [test] in the manifest."
    )
    if clock.test is None:
        raise FalconError(f"It has no test vector. {remedy}")
    if not abs(found - clock.test.score) <= clock.test.tolerance * max(1, abs(clock.test.score)):
        raise FalconError(
            f"The standard sample scores {found:.12g}, not the declared {clock.test.score:.12g}: "
            f"the weights, intercept or model have changed. {remedy}"
        )


def leaves_inputs_unchanged(clock: Clock) -> None:
    trial = _trial(clock)
    given = {name: values.copy() for name, values in trial.covariates.items()}
    inputs = Inputs(trial.values.copy(), given)
    with plugin_code(f"The model of {clock.id}"):
        trial.model.predict(inputs)
    before, after = (
        [trial.values, *trial.covariates.values()],
        [inputs.values, *given.values()],
    )
    if not all(map(np.array_equal, before, after)):
        raise FalconError("Its `predict` writes into its inputs. Work on a copy.")


def ignores_order(clock: Clock) -> None:
    trial, order = _trial(clock), np.random.default_rng(0).permutation(SAMPLES)
    _must_agree(
        trial.scores[order],
        trial.score(order, features_reversed=True),
        "The same samples in another order get other scores. Use no row's position, nothing "
        "random and nothing kept from an earlier call.",
    )


def ignores_the_cohort(clock: Clock) -> None:
    if clock.cohort_dependent:
        return
    trial, last = _trial(clock), np.array([SAMPLES - 1])
    _must_agree(
        trial.scores[last],
        trial.score(last),
        "A sample scores differently alone and among others. Use fixed constants in place of "
        "the cohort's statistics, or declare `cohort_dependent = true`.",
    )


def fills_each_sample_alone(clock: Clock) -> None:
    trial, everyone, pair = _trial(clock), np.arange(SAMPLES), np.array([0, SAMPLES - 1])
    if type(trial.model) is Linear:  # it has no code of its own
        return
    trial.score(everyone, impute="authors")
    scores = trial.score(everyone, impute="reference")
    if clock.cohort_dependent:
        return
    _must_agree(
        trial.scores[:-1],
        scores[:-1],
        "A gap in one sample changes the scores of others. Let `fill` write into gaps only.",
    )
    _must_agree(
        scores[pair],
        trial.score(pair, impute="reference"),
        "The score of a sample with a gap depends on the other samples. Fill from "
        '`gaps.reference`, and from the cohort only if `gaps.impute == "authors"`.',
    )


def _must_agree(expected: Floats, found: Floats, fault: str) -> None:
    if np.allclose(found, expected, AGREEMENT, AGREEMENT, equal_nan=True):
        return
    if np.allclose(found, expected, SINGLE_PRECISION, SINGLE_PRECISION, equal_nan=True):
        fault += " The difference is tiny: if the model computes in float32, use float64."
    raise FalconError(fault)


class _Trial:
    """A clock's model, with a dozen samples that differ from the standard one in every input."""

    def __init__(self, clock: Clock) -> None:
        self.clock, self.model = clock, load_model(clock)
        standard, rng = standard_inputs(self.model, 1), np.random.default_rng(0)
        centre = standard.values[0]
        # Small whole numbers may be the codes of answers, which have no neighbours.
        spread = np.where((centre == centre.round()) & (np.abs(centre) < 10), 0, 0.05 * centre)
        self.values = centre + spread * rng.uniform(-1, 1, (SAMPLES, len(centre)))
        self.covariates: dict[str, Floats] = {
            "age": standard["age"] + rng.uniform(0, 5, SAMPLES),
            "female": np.resize([0.0, 1.0], SAMPLES),
            "fractions": np.empty((SAMPLES, 0)),
            "array_mean": standard["array_mean"] * rng.uniform(0.9, 1.1, SAMPLES),
            "array_sd": standard["array_sd"] * rng.uniform(0.9, 1.1, SAMPLES),
        }

    @cached_property
    def scores(self) -> Floats:
        return self.score(np.arange(SAMPLES))

    def score(self, rows: Ints, features_reversed: bool = False, impute: Impute = "none") -> Floats:
        """By way of `fa.score`, which gives a model only what its manifest `requires`.

        If there is a way to `impute`, the last sample lacks the weightiest feature.
        """
        values = self.values[rows]
        if impute != "none":
            values[-1, self.model.importance.argmax()] = np.nan
        known = {name: values[rows] for name, values in self.covariates.items()}
        columns = {"age": known["age"], "female": known["female"]}
        sheet = SampleTable([f"sample {row}" for row in rows], columns)
        step = -1 if features_reversed else 1
        size = np.full(len(rows), float(WHOLE_ARRAY))
        moments = Moments(size, *2 * (known["array_mean"], known["array_sd"]))
        matrix = Matrix(self.model.features[::step], values[:, ::step].T, moments=moments)
        data = Dataset.of(_Synthetic(self.clock, sheet, matrix), sheet, Declared())
        fractions = "sorted" if "fractions" in self.clock.requires else None
        try:
            result = score(data, self.clock, impute=impute, min_coverage=0, fractions=fractions)
        except FalconError as error:
            lacking = error.__cause__.args if isinstance(error.__cause__, KeyError) else ()
            if lacking and lacking[0] in known:
                raise FalconError(f"{error}. Declare what it reads in `requires`.") from error
            raise
        return result.outcomes[self.clock.id].score


class _Synthetic(Source):
    def __init__(self, clock: Clock, sheet: SampleTable, matrix: Matrix) -> None:
        super().__init__("The synthetic cohort", sheet)
        self.modality = METHYLATION if clock.modality == METHYLATION else "table"
        self._matrix = matrix

    def features(self) -> Sequence[str]:
        return self._matrix.features

    def load(self, wanted: Collection[str], declared: Declared) -> Matrix:
        return self._matrix


_latest: list[_Trial] = []


def _trial(clock: Clock) -> _Trial:
    """A clock's checks run one after another, and share one trial."""
    if not _latest or _latest[0].clock is not clock:
        _latest[:] = [_Trial(clock)]
    return _latest[0]
