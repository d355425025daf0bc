import pytest
from github_stand_in import BOT, PERSON

from auditor.action import steps

MARKER = "<!-- auditor: audit -->"


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("auditor.action.comment.time.sleep", seconds.append)
    return seconds


@pytest.fixture
def publish(github, tmp_path, capsys, waits):
    def run(text, **changes):
        (tmp_path / "audit.md").write_text(text, encoding="utf-8")
        (tmp_path / "audit.pdf").touch()
        inputs = {"REPORTS": str(tmp_path), "REPORTS_URL": "pdf-link", "RUN_URL": "run-link", "COMMIT": "abc"}
        inputs |= {"PULL_REQUEST": "7", "COMMENT": "true", "NAME": "audit", "TOKEN": "workflow"} | changes
        machine = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "team/models"}
        machine["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary")
        steps.publish(machine | {f"AUDITOR_{name}": value for name, value in inputs.items()})
        assert text[:1000] in (tmp_path / "summary").read_text(encoding="utf-8")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("token", ["workflow", "personal"])
def test_one_comment_is_kept_up_to_date_on_any_page(github, publish, token):
    for _ in range(230):
        github.add("Looks good", PERSON)
    for text in ("## FAIL\n", "## PASS\n", "## PASS\n"):
        assert publish(text, TOKEN=token) == ""
    assert len(github.comments) == 231
    assert github.comments[-1]["body"].startswith(f"{MARKER}\n## PASS")
    assert "(pdf-link)" in github.comments[-1]["body"]
    assert [each for each in github.requests if each != "GET"] == ["POST", "PATCH"]


def test_other_comments_are_left_alone(github, publish):
    github.add(f"{MARKER}\n## PASS", PERSON)
    github.add(f"> {MARKER}", BOT)
    publish("## FAIL\n", NAME="other")
    before = [each["body"] for each in github.comments]
    publish("## FAIL\n")
    assert [each["body"] for each in github.comments[:-1]] == before


def test_a_long_summary_is_cut_but_keeps_its_verdict_and_link(github, publish):
    publish("## FAIL\n" + "| é | 長い |\n" * 20_000)
    (comment,) = github.comments
    assert all(words in comment["body"] for words in ("## FAIL", "too long", "(pdf-link)"))


@pytest.mark.parametrize(("token", "cause"), [("read-only", "read-only"), ("stale", "401")])
def test_a_token_that_cannot_write_costs_only_the_comment(github, publish, waits, token, cause):
    log = publish("## FAIL\n", TOKEN=token)
    assert (log.startswith("::warning"), cause in log, github.comments, waits) == (True, True, [], [])


@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        (("GET", 500, {}, False), 1),
        (("POST", 502, {}, True), 1),
        (("POST", 403, {"Retry-After": "9"}, False), 9),
        (("POST", 403, {"message": "You have exceeded a secondary rate limit."}, False), 60),
    ],
    ids=["server error", "lost answer", "rate limit", "secondary rate limit with no header"],
)
def test_a_passing_fault_still_ends_in_one_comment(github, publish, waits, fault, wait):
    github.faults.append(fault)
    assert (publish("## FAIL\n"), len(github.comments), waits) == ("", 1, [wait])


def test_a_lasting_fault_is_given_up_on(github, publish):
    github.faults += [("GET", 503, {}, False)] * 5
    assert "503" in publish("## FAIL\n")
    assert github.requests == ["GET"] * 3


@pytest.mark.parametrize("changes", [{"PULL_REQUEST": ""}, {"COMMENT": "false"}])
def test_with_no_comment_to_write_no_request_is_made(github, publish, changes):
    publish("## PASS\n", **changes)
    assert github.requests == []
