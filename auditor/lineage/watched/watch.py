"""From a script to its case, with all that watching it has shown."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from auditor.detection import Clear
from auditor.inputs.case import Case
from auditor.inputs.config.options import Options
from auditor.inputs.rivals import with_rivals
from auditor.inputs.script import Script, read_script
from auditor.inputs.watched import Figure, Watched
from auditor.lineage.watched import story
from auditor.lineage.watched.baseline import first_baseline, scores_with_other_seeds
from auditor.lineage.watched.captured_case import ROW_ID, case_with_predictions, raw_rows, rows_of
from auditor.lineage.watched.investigation import Investigation
from auditor.lineage.watched.observation import Observation
from auditor.lineage.watched.session import session_for
from auditor.policy import Policy
from auditor.refit.cache import Progress
from auditor.stats.types import Array

_SAME_COLUMN = 0.999  # a rank correlation with a column of the file: the script has at most scaled it


def watched_case(options: Options, claim_text: str | None, policy: Policy, progress: Progress) -> Case:
    """Run `options.run`, and return the case of the claimed score, or of the one that the file presents."""
    script = read_script(Path(options.run), is_published=True)
    with session_for(script, options, progress) as session:
        first, claim, shown = first_baseline(session, claim_text)
        found = Investigation(session, policy, first)
        other_seeds = () if first.reading.gives(claim) else scores_with_other_seeds(session, first.reading, claim)
    if isinstance(found.case, Case):
        case, why_no_model = found.case, ""
    else:
        case, why_no_model = case_with_predictions(session, found.baseline, found.scored, found.figure), found.case
    ids = case.table[ROW_ID].to_numpy()
    table, raw = case.table.drop(columns=ROW_ID), raw_rows(found.baseline, ids)
    is_cleared = isinstance(found.blinding, Clear) and not found.proof.differing
    notices = story.notices(first, session.program)
    if case.stored is None and case.model.saved_by:
        notices += (
            f"The script ran on {case.model.saved_by}, so the audit's own refits use only its model's settings.",
        )
    if claim_text is None:
        where = story.line_of(first.score.place, first.score.evaluations[0].statement)
        notices += (
            "No claim was given, so the file's last held-out score was audited: "
            f"{claim.metric.label} {claim.text}, at {where}.",
        )
    watched = Watched(
        score=next(filter(claim.matches, first.reading.values), first.reading.value),
        unswapped=first.reading.recomputed[0] if first.score.evaluations[0].is_swapped else None,
        is_elsewhere=_is_elsewhere(script, first.score.seen),
        is_claim_stated=claim_text is not None,
        location=session.location(first.score.place),
        model=first.score.model,
        other_seeds=other_seeds,
        stale_outputs=story.stale_outputs(shown),
        scores=story.table_of_scores(first, options.positive),
        blinding=found.blinding,
        blinded_rows=found.proof.rows,
        leaks=tuple(found.leaks),
        figure=found.figure and _by_position(found.figure, ids),
        refit_undoes_leaks=found.refit_undoes_leaks,
        tainted=found.tainted,
        made_columns=_made_columns(table[list(case.columns.taken)], raw) if is_cleared else frozenset(),
        takes_columns_as_read=all(name in raw and raw[name].equals(table[name]) for name in case.columns.taken),
        oversampling=found.oversampling,
        is_plain_fit=not any(fit.has_extras for fit in found.baseline.score.fits),
        why_no_model=why_no_model,
        story=story.story(first, found),
        versions=first.score.seen.versions,
    )
    # A rule or a subgroup is written in the file's own units, which the model's columns may have lost.
    as_read = pd.concat([raw, table.drop(columns=raw.columns, errors="ignore")], axis=1)
    case = replace(case.with_claim(claim), table=as_read, inputs=story.files_read(session, first), notices=notices)
    return replace(with_rivals(case), table=table, script=script, watched=watched)


def _is_elsewhere(script: Script, seen: Observation) -> bool:
    """Return whether a statement failed on its libraries, or the notebook was last run on another Python."""
    releases = {".".join(each.split(".")[:2]) for each in (script.python, seen.versions["python"]) if each}
    return len(releases) > 1 or any(each.may_need_other_libraries for each in seen.failures)


def _by_position(figure: Figure, ids: Array) -> Figure:
    return replace(figure, repeats=[[(rows_of(ids, rows), each) for rows, each in folds] for folds in figure.repeats])


def _made_columns(taken: pd.DataFrame, raw: pd.DataFrame) -> frozenset[str]:
    def is_as_read(name: str) -> bool:
        if name not in raw or raw[name].isna().any() or {taken[name].dtype.kind, raw[name].dtype.kind} - set("biuf"):
            return False
        return bool(taken[name].nunique() < 2 or abs(taken[name].corr(raw[name], method="spearman")) > _SAME_COLUMN)

    return frozenset(name for name in taken.columns if not is_as_read(name))
