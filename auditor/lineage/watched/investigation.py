"""From a baseline to the leaks in its score, and to predictions that keep none of them."""

from dataclasses import replace

import numpy as np

from auditor.detection import Clear, Detection, Found, NotAssessed
from auditor.inputs.case import Case
from auditor.inputs.traced_leak import TracedLeak
from auditor.inputs.watched import Figure, Oversampling
from auditor.lineage.watched import choices, row_leaks
from auditor.lineage.watched.baseline import Baseline, with_every_row_kept
from auditor.lineage.watched.blinding import Blinding, Change, Proof
from auditor.lineage.watched.captured_case import case_with_model
from auditor.lineage.watched.crossing import Crossing, crossing_of
from auditor.lineage.watched.leak_wording import LeakWriter
from auditor.lineage.watched.readings import Reading
from auditor.lineage.watched.scores import repeats_of
from auditor.lineage.watched.session import Session
from auditor.policy import Policy


class Investigation:
    """Each step adds the leaks that it finds, and says what would undo them: other predictions, or a refit.

    A `figure` here names its rows by their ids.
    """

    def __init__(self, session: Session, policy: Policy, first: Baseline) -> None:
        self._session, self._policy, self._write = session, policy, LeakWriter(session, first.score)
        self.baseline = first
        self.leaks: list[TracedLeak] = []
        self.oversampling: Oversampling | None = row_leaks.oversampling(first.capture)
        self.crossing: Crossing | None = None
        self.tainted: tuple[str, ...] = ()
        self.refit_undoes_leaks = True
        self._prefers_refit = False
        self._lead: str | None = None
        self._has_no_figure = False

        self._undo_added_rows()
        self.proof = self._undo_dropped_rows()
        self.blinding: Detection[TracedLeak] = Clear()
        self.case: Case | str = case_with_model(session, self.baseline)  # or why there is no model
        self.scored: Reading = self.baseline.reading  # it holds the truth of the figure's rows
        self.figure = self._own_predictions()
        self._find_training_rows()
        choice = self._find_choices()
        self._judge_blinding(choice)
        self._find_thinning()
        self._find_fitted_transforms()
        if self._has_no_figure:
            self.figure, self.refit_undoes_leaks = None, False
        elif self._can_refit and self._prefers_refit:
            self.figure = None

    @property
    def _can_refit(self) -> bool:
        return isinstance(self.case, Case) and self.refit_undoes_leaks

    def _blinding(self) -> Blinding:
        return Blinding(self._session, self.baseline.reading, self.baseline.capture, self.baseline.is_clean)

    def _undo_added_rows(self) -> None:
        first = self.baseline
        if steps := row_leaks.adding_steps(first.score, first.capture):
            self.leaks.append(self._write.added_rows(steps, first))
            self._prefers_refit = True
            if again := with_every_row_kept(self._session, first, steps):
                self.baseline, self._lead = again, "Run again without the oversampling"

    def _undo_dropped_rows(self) -> Proof:
        """Return the blinding's result, on a run that keeps any rows which were dropped for their outcome."""
        run, proof = self.baseline, self._blinding().proof()
        thinned = row_leaks.thinning(run.reading, run.capture)
        dropping = [
            (step, rows)
            for step, rows in row_leaks.dropping_steps(run.score, run.capture)
            if step.key in proof.differing and not (thinned and step in thinned.steps)
        ]
        if not dropping:
            return proof
        self.leaks.append(self._write.dropped_rows(dropping))
        if (again := with_every_row_kept(self._session, run, [step for step, _ in dropping])) is None:
            self._has_no_figure = True
            return proof
        self.baseline, self._lead = again, "Run again with every row kept"
        return self._blinding().proof()

    def _own_predictions(self) -> Figure | None:
        run = self.baseline
        if not run.is_clean.any():
            return None
        ends = np.cumsum([len(truth) for truth in run.reading.truths])[:-1]
        pieces = zip(np.split(run.ids, ends), np.split(run.is_clean, ends), run.reading.folds, strict=True)
        folds = {
            number: (ids[kept], each.at(kept))
            for number, (ids, kept, each) in zip(run.score.numbers, pieces, strict=True)
        }
        repeats = [[folds[number] for number in each] for each in repeats_of(run.score.seen, run.score.numbers)]
        if not run.score.is_cross_validated:
            rows = f"the {run.is_clean.sum():,} test rows"
            return Figure(repeats, self._lead or f"On {rows}", f"score on {rows}")
        if len({np.sort(np.concatenate([ids for ids, _ in each])).tobytes() for each in repeats}) > 1:
            # Random splits score different rows, so one of them must stand for all.
            scores = run.reading.fold_values
            fold = list(folds.values())[int(np.nanargmin(np.abs(scores - np.nanmean(scores))))]
            return Figure([[fold]], "On the most typical of its splits", "score on the split nearest to the mean")
        return Figure(repeats, self._lead or "On the script's own folds", "the script's own cross-validation", True)

    def _find_training_rows(self) -> None:
        score = self.baseline.score
        if score.is_inner:
            self.leaks.append(self._write.inner_score(score.fits[0]))
        elif score.was_fitted_on.any() and not self._prefers_refit:
            self.leaks.append(self._write.training_rows(score))

    def _find_choices(self) -> TracedLeak | None:
        """Return the leak of a choice among candidates, if the claim is the best of them."""
        run = self.baseline
        if not run.is_clean.all():
            return None
        if (splits := choices.best_of_splits(run.reading, run.scores)) is not None:
            self.leaks.append(self._write.best_split(splits, run.capture))
            self._prefers_refit = True
            if not isinstance(self.case, Case):
                self.scored = choices.typical(splits.candidates)
                fold = self.scored.score.evaluations[0].ids, self.scored.folds[0]
                self.figure = Figure(
                    [[fold]], "On the most typical of its splits", "score on the split nearest to the mean"
                )
            return None
        if (choice := choices.best_of_candidates(run.reading, run.scores)) is None:
            return None
        repeats, value = choices.cross_selected(choice, self._session.options.seed)
        metric, count = run.reading.metric, len(choice.candidates)
        least = self._policy.scaled(self._policy.material_gap, value, relative=metric.is_relative)
        matters = count >= choices.MANY or metric.sign * (choices.pooled_score(run.reading) - value) > least
        self.leaks.append(leak := self._write.best_candidate(choice, matters=matters))
        if matters:
            method = f"the best of {count} on four fifths of the scored rows, scored on the rest, in turn"
            self.figure = Figure(repeats, "With the choice made on other rows", method, run.score.is_cross_validated)
            self.refit_undoes_leaks = False
        return leak

    def _judge_blinding(self, choice: TracedLeak | None) -> None:
        detection, run = self.proof.detection, self.baseline
        search = choices.search_that_saw_scored_rows(run.score)
        if not isinstance(detection, Found):
            self.blinding = detection
            if search is not None:  # its winner may have been typed in, so no run can undo the choice
                self.leaks.append(self._write.earlier_search(search))
                self._has_no_figure = True
            return
        self.crossing = crossing = crossing_of(detection.evidence, run.score, run.capture, self._session.program)
        if crossing.kind == "tuning" and choice is not None:
            self.blinding = Found(choice)
            return
        leak = self._write.crossing(crossing, run.capture)
        if crossing.kind == "tuning" and search is not None:
            leak = self._write.earlier_search(search)
        self.leaks.insert(0, leak)
        self.blinding = Found(leak)
        if crossing.are_few and self._can_refit:
            self.tainted, self._prefers_refit = crossing.columns, True
        elif crossing.is_early_stopping:  # false outcomes would stop it at once, so only a refit can give a figure
            self._prefers_refit, self._has_no_figure = True, self._has_no_figure or not self._can_refit
        else:
            self._use_blinded_predictions(detection.evidence)

    def _use_blinded_predictions(self, change: Change) -> None:
        run, self.refit_undoes_leaks = self.baseline, False
        folds = self._blinding().blinded_predictions(change.replays) if run.is_clean.any() else None
        if folds is None or any(leak.way == "best split" for leak in self.leaks):
            self._has_no_figure = True
            return
        method = "the script run again with the scored outcomes hidden, part by part"
        self.figure = Figure([folds], "With the scored outcomes hidden", method, run.score.is_cross_validated)

    def _find_thinning(self) -> None:
        run = self.baseline
        if (thinned := row_leaks.thinning(run.reading, run.capture)) is None:
            return
        self.leaks.append(self._write.thinning(thinned, matters=run.reading.metric.depends_on_balance))
        if run.reading.metric.depends_on_balance:
            self.refit_undoes_leaks = False
            self._has_no_figure |= self.figure is None or self._prefers_refit
            if self.figure is not None:
                method = f"{self.figure.method}, weighted back to the table's balance"
                lead = "At the table's own balance of classes"
                self.figure = replace(self.figure, lead=lead, method=method, class_weights=thinned.class_weights)

    def _find_fitted_transforms(self) -> None:
        run = self.baseline
        if run.score.ids is None or not run.is_clean.any() or self.crossing is not None:
            return
        fits = [run.score.seen.fits[number] for number in run.capture.transforms]
        for fit in fits:
            # A step that each fold fits anew has learned from the other folds' rows, as it should.
            if fit.ids is None or not np.isin(run.ids[run.is_clean], fit.ids).all():
                continue
            chooses = fit.is_selector and fit.is_supervised and fit.name != "VarianceThreshold"
            if not chooses:
                self.leaks.append(self._write.transform(fit))
            else:
                self.leaks.append(self._write.selector(fit))
                self._has_no_figure |= isinstance(self.blinding, NotAssessed)
