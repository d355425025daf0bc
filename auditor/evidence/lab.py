"""The Lab: the only place that fits. An experiment is its own cache key, so checks share refits."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from sklearn import get_config

from auditor.errors import CannotRefitError, RefitError
from auditor.estimators.calls import call_model, quietly
from auditor.estimators.introspection import chain, is_search, parts
from auditor.estimators.recipe import RecipeMaker
from auditor.estimators.searches import candidates_of
from auditor.evidence.cluster import Cluster
from auditor.evidence.folds import Folds, audit_folds
from auditor.evidence.job import Job, Result
from auditor.evidence.repeats import may_stop_early, repeats_needed
from auditor.evidence.run import Fold, Run
from auditor.evidence.variant import RECIPE, Variant
from auditor.evidence.workers import Workers, is_safe_to_fork
from auditor.inputs.case import Case
from auditor.inputs.claim import Claim
from auditor.inputs.design import Split
from auditor.inputs.structure import Tie
from auditor.policy import Policy
from auditor.stats.types import Array
from auditor.tasks.predict import predict
from auditor.tasks.predictions import Predictions

# Called with what is being done, how many fits are finished, and how many there are.
Progress = Callable[[str, int, int], None]
_MOST_ROWS_TO_COPY = 100_000
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Lab:
    def __init__(
        self, case: Case, policy: Policy, progress: Progress | None = None, workers: Workers | Cluster | None = None
    ) -> None:
        self.case, self.policy = case, policy
        self.folds = audit_folds(case)
        self.memory: dict[Any, Any] = {}
        self._progress = progress or (lambda *_: None)
        self._workers = workers or workers_for(case)
        self._splits: dict[tuple[Folds, frozenset[Tie]], list[list[Split]]] = {}
        self._results: dict[tuple[Variant, bytes], Result] = {}
        self._failures: dict[tuple[Variant, Folds], RefitError] = {}

    def on(self, case: Case, label: str | None = None) -> "Lab":
        """Return a Lab for a changed case that shares this one's workers."""
        lab = Lab(case, self.policy, lambda own, done, total: self._progress(label or own, done, total), self._workers)
        if case.table is self.case.table and case.columns.taken == self.case.columns.taken:
            lab._taken = self._taken  # on a wide table it takes longer to make than to fit
        return lab

    def for_claim(self, claim: Claim) -> "Lab":
        """Return a Lab for another claim about the same model, which shares every refit."""
        other = self.on(self.case.with_claim(claim))
        other._splits, other._results, other._failures = self._splits, self._results, self._failures
        other.memory = self.memory
        return other

    def close(self) -> None:
        self._workers.close()

    @cached_property
    def settled_folds(self) -> Folds:
        """The audit's folds, less any repeats that could not move a heavy search's estimate."""
        if not may_stop_early(self.case):
            return self.folds
        try:
            return self.folds.with_repeats(
                repeats_needed(
                    lambda repeats: self.run(RECIPE, self.folds.with_repeats(repeats)),
                    self.folds.repeats,
                    self.case,
                    self.policy,
                )
            )
        except RefitError:  # another variant may still fit
            return self.folds

    @cached_property
    def saved_predictions(self) -> Predictions:
        """What the saved model says of every row, including those that it was trained on."""
        if self.case.stored is not None:
            return self.case.stored
        with quietly():
            return predict(self.case.model.estimator, self.case.features(), self.case.outcome)

    @cached_property
    def _taken(self) -> pd.DataFrame:
        return _taken(self.case)

    def saved_run(self, rows: Array) -> Run:
        return self._as_run([[Fold(rows, self.saved_predictions.at(rows))]])

    def _as_run(self, repeats: list[list[Fold]]) -> Run:
        return Run(self.case.outcome.truth, repeats, self.case.outcome.weights)

    def fit_step(self, step: Any, features: Any, labels: Array) -> Any:
        """Fit a fresh copy of one step of the model."""
        self._refuse_without_a_recipe()
        return self.fit_challenger(step, features, labels)

    def fit_challenger(self, step: Any, features: Any, labels: Array) -> Any:
        with quietly():
            return call_model(RecipeMaker(self.case.options.seed).fresh(step).fit, features, labels)

    def predict(self, variant: Variant, split: Split) -> Predictions:
        self._refuse_without_a_recipe()
        self._fit_missing(variant, [split])
        return self._best_candidate(variant, [split])[0].predictions

    def score(self, variant: Variant, folds: Folds | None = None) -> float:
        return self.run(variant, folds).score(self.case.metric)

    def run(self, variant: Variant, folds: Folds | None = None) -> Run:
        """Fit the variant on each fold's training rows and predict its test rows."""
        folds = folds or self.settled_folds
        self._refuse_without_a_recipe()
        if (variant, folds) in self._failures:
            raise self._failures[variant, folds]
        try:
            repeats = self._splits_for(variant, folds)
            self._fit_missing(variant, [split for splits in repeats for split in splits])
        except RefitError as error:
            self._failures[variant, folds] = error
            raise
        return self._as_run([self._best_candidate(variant, splits) for splits in repeats])

    def _refuse_without_a_recipe(self) -> None:
        if not self.case.can_refit:
            raise CannotRefitError(no_recipe(self.case))

    def _splits_for(self, variant: Variant, folds: Folds) -> list[list[Split]]:
        if (key := (folds, variant.ignores)) not in self._splits:
            with quietly():
                self._splits[key] = folds.splits(self.case, self.case.structure.without(variant.ignores))
        if not variant.dropped_rows:
            return self._splits[key]
        is_kept = ~np.isin(np.arange(self.case.rows), list(variant.dropped_rows))
        return [
            [
                Split(each.train[is_kept[each.train]], each.test[is_kept[each.test]])
                for each in splits
                if is_kept[each.test].any()
            ]
            for splits in self._splits[key]
        ]

    def _fit_missing(self, variant: Variant, splits: list[Split]) -> None:
        distinct = {_digest(split): split for split in splits}
        missing = [digest for digest in distinct if (variant, digest) not in self._results]
        if not missing:
            return
        with quietly():
            job = self._job(variant)
        label = "Choosing columns inside the folds" if variant.reselection else "Refitting the model"
        self._progress(label, 0, len(missing))
        for done, (number, result) in enumerate(self._workers.map(job, [distinct[each] for each in missing]), start=1):
            self._results[variant, missing[number]] = result
            self._progress(label, done, len(missing))

    def _job(self, variant: Variant) -> Job:
        case, model = self.case, self.case.model.estimator
        seed = case.options.seed + variant.seed_offset
        maker = RecipeMaker(seed, variant.tuning, [chain(model)[position] for position in variant.prefit_steps])
        for name, filled_values in variant.refilled:
            gaps = case.table[name].mask(case.table[name].isin(filled_values))
            refilled = gaps.where(gaps.notna() | case.table[name].isna(), gaps.median())
            case = replace(case, table=case.table.assign(**{name: refilled}))
        if variant.scrambled:
            order = np.random.default_rng(seed).permutation(case.rows)
            shuffled = {name: case.table[name].iloc[order].reset_index(drop=True) for name in variant.scrambled}
            case = replace(case, table=case.table.assign(**shuffled))
        # Settings that have been fitted before need no checking.
        are_settings_proven = case.model.is_fitted and not any(map(is_search, parts(model)))
        return Job(
            recipe=maker.fresh(model),
            variant=variant,
            taken=self._taken if case is self.case else _taken(case),
            takes_names=case.model.column_names is not None,
            reads_text=case.model.reads_text,
            fits_with_weights=case.fits_with_weights,
            outcome=case.outcome,
            structure=case.structure.without(variant.ignores),
            seed=seed,
            sklearn_config=get_config() | {"skip_parameter_validation": are_settings_proven},
            pool_values=case.numbers(variant.reselection.pool) if variant.reselection else None,
            candidates=maker.fresh(candidates_of(model)) if variant.tuning == "each" else None,
        )

    def _best_candidate(self, variant: Variant, splits: list[Split]) -> list[Fold]:
        metric = self.case.metric
        by_candidate = zip(*(self._results[variant, _digest(split)] for split in splits), strict=True)
        complete = [list(filter(None, folds)) for folds in by_candidate if None not in folds]
        if not complete:
            raise RefitError("None of the search's candidates could be refitted on every fold.")
        if len(complete) == 1:
            return complete[0]
        return max(complete, key=lambda folds: metric.sign * self._as_run([folds]).score(metric))


def workers_for(*cases: Case) -> Workers | Cluster:
    options = cases[0].options
    if options.scheduler is not None:
        return Cluster(options.scheduler)
    rivals = [case.rival for case in cases if isinstance(case.rival, Case)]
    return Workers(
        options.jobs, may_fork=is_safe_to_fork(case.model.estimator for case in (*cases, *rivals) if case.can_refit)
    )


def _taken(case: Case) -> pd.DataFrame:
    """A copy joins the columns into blocks, which makes each of many small fits quicker; a large table skips it."""
    taken = case.table[list(case.columns.taken)]
    return taken.copy() if case.rows <= _MOST_ROWS_TO_COPY else taken


def no_recipe(case: Case) -> str:
    if case.stored is not None:
        return "Stored predictions cannot show this. It needs --model and --data."
    return "This needs the model to be refitted, and it cannot be cloned."


def _digest(split: Split) -> bytes:
    return hashlib.sha256(np.concatenate([split.train, [-1], split.test]).tobytes()).digest()


Gather = Callable[Concatenate[Lab, Arguments], Value]


def shared(gather: Gather[Arguments, Value]) -> Gather[Arguments, Value]:
    """Gather a piece of evidence once for each claim, however many checks ask for it."""
    return _remembering(gather, lambda lab: lab.case.stated_claim)


def shared_by_claims(gather: Gather[Arguments, Value]) -> Gather[Arguments, Value]:
    """Gather evidence that does not depend on the claimed score once for all claims."""
    return _remembering(gather, lambda lab: None)


def _remembering(gather: Gather[Arguments, Value], scope: Callable[[Lab], object]) -> Gather[Arguments, Value]:
    @wraps(gather)
    def remembered(lab: Lab, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        key = (gather, id(scope(lab)), arguments, frozenset(keywords.items()))
        if key not in lab.memory:
            lab.memory[key] = gather(lab, *arguments, **keywords)
        value: Value = lab.memory[key]
        return value

    return remembered
