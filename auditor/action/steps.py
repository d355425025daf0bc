"""Auditing a branch, and publishing the result. Neither step fails for a verdict: action.yml's last step does."""

import contextlib
import secrets
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from auditor.action.comment import MAX_COMMENT_BYTES, CommentError, PullRequest
from auditor.cli.main import run
from auditor.cli.output import EXIT_CODES, notify
from auditor.inputs.config.gate import fetch_branch
from auditor.report.formats import FORMATS
from auditor.report.markdown import as_text, cut_to
from auditor.wording import on_one_line, without_folders

_MAX_SUMMARY_BYTES = 1_000_000


def audit(env: Mapping[str, str]) -> None:
    # Outside the checkout, where the branch can have planted no report.
    reports, errors = Path(tempfile.mkdtemp(prefix="auditor-", dir=env["RUNNER_TEMP"])), list[str]()
    with _commands_stopped():
        try:
            code = run(_arguments(env, reports), tell=errors.append)
        except ValueError as error:
            code, errors = 2, [f"Error: {error}"]
        for message in errors:
            notify(message)
    verdict = next((name for name, each in EXIT_CODES.items() if each == code), "error")
    if verdict == "error":
        (reports / "audit.md").write_text(
            f"## ERROR: No verdict was reached\n\n{as_text(without_folders(' '.join(errors)))}\n", "utf-8"
        )
    _append(env["GITHUB_OUTPUT"], f"verdict={verdict}\nreports={reports}\n")


def _arguments(env: Mapping[str, str], reports: Path) -> list[str]:
    patterns = list(filter(None, map(str.strip, env["AUDITOR_CLAIMS"].splitlines())))
    if env["AUDITOR_POLICY"]:
        policy = ["--policy", env["AUDITOR_POLICY"]]
    else:
        policy = []
    gate = ["--gate", fetch_branch(env["AUDITOR_BASE"])]
    outputs = ["--out", str(reports), "--format", ",".join(FORMATS)]
    return ["audit", *shlex.split(env["AUDITOR_OPTIONS"]), *policy, *gate, *outputs, "--", *patterns]


@contextlib.contextmanager
def _commands_stopped() -> Iterator[None]:
    """The runner obeys commands in the log, and the log will quote the branch's own text."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def publish(env: Mapping[str, str]) -> None:
    reports = Path(env["AUDITOR_REPORTS"])
    summary = (reports / "audit.md").read_text(encoding="utf-8")
    links = [f"[The run]({env['AUDITOR_RUN_URL']})"]
    if env["AUDITOR_REPORTS_URL"] and any(reports.glob("*.pdf")):
        links.insert(0, f"[The PDF and the record]({env['AUDITOR_REPORTS_URL']})")
    footer = f"\n{' · '.join(links)} · commit {as_text(env['AUDITOR_COMMIT'][:12])}\n"
    _append(env["GITHUB_STEP_SUMMARY"], cut_to(summary, _MAX_SUMMARY_BYTES - len(footer.encode())) + footer)
    if not env["AUDITOR_PULL_REQUEST"] or env["AUDITOR_COMMENT"].lower() != "true":
        return
    marker = f"<!-- auditor: {as_text(env['AUDITOR_NAME'])} -->\n"
    body = marker + cut_to(summary, MAX_COMMENT_BYTES - len((marker + footer).encode())) + footer
    pull_request = PullRequest(
        env["GITHUB_API_URL"], env["GITHUB_REPOSITORY"], int(env["AUDITOR_PULL_REQUEST"]), env["AUDITOR_TOKEN"]
    )
    try:
        pull_request.keep_comment(marker, body)
    except CommentError as error:
        cause = on_one_line(str(error)).replace("%", "%25")
        print(f"::warning title=auditor::No comment was left, so see the job summary. {cause}")


def _append(path: str, text: str) -> None:
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(text)
