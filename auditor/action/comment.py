"""Keeping one comment on a pull request up to date, through GitHub's REST API."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from auditor.errors import AuditorError, one_line

MAX_COMMENT_BYTES = 65_536  # GitHub counts characters, and there are never more of those
_SECONDS_BEFORE_RETRIES = (1, 4)
_MAX_SECONDS_TO_WAIT = 60
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "Content-Type": "application/json",
    "User-Agent": "auditor",
    "X-GitHub-Api-Version": "2022-11-28",
}


class CommentError(AuditorError):
    def __init__(self, message: str, *, may_pass: bool, seconds: int = 0) -> None:
        super().__init__(message)
        self.may_pass, self.seconds = may_pass, seconds


@dataclass(frozen=True)
class PullRequest:
    api: str
    repository: str
    number: int
    token: str = field(repr=False)

    def keep_comment(self, marker: str, body: str) -> None:
        """Each try looks for the comment anew, since a request that seemed to fail may have made it."""
        for seconds in _SECONDS_BEFORE_RETRIES:
            try:
                return self._write(marker, body)
            except CommentError as error:
                if not error.may_pass or error.seconds > _MAX_SECONDS_TO_WAIT:
                    raise
                time.sleep(max(seconds, error.seconds))
        return self._write(marker, body)

    def _write(self, marker: str, body: str) -> None:
        issues = f"/repos/{self.repository}/issues"
        marked = (each for each in self._comments() if (each.get("body") or "").startswith(marker.strip()))
        own = next((each for each in marked if self._is_own(each.get("user") or {})), None)
        if own is None:
            self._call("POST", f"{issues}/{self.number}/comments", {"body": body})
        elif own["body"].strip() != body.strip():
            self._call("PATCH", f"{issues}/comments/{int(own['id'])}", {"body": body})

    def _is_own(self, author: dict[str, Any]) -> bool:
        """Anyone can copy the marker, and could then rewrite a verdict that was put in their comment."""
        if author.get("type") == "Bot":
            return True
        try:
            return bool(author.get("login") == self._call("GET", "/user")[0]["login"])
        except CommentError as error:
            if error.may_pass:
                raise
            return False  # a workflow's token is no user's

    def _comments(self) -> Iterator[dict[str, Any]]:
        for page in count(1):
            path = f"/repos/{self.repository}/issues/{self.number}/comments?per_page=100&page={page}"
            comments, links = self._call("GET", path)
            yield from comments
            if 'rel="next"' not in links:
                return

    def _call(self, method: str, path: str, content: dict[str, str] | None = None) -> tuple[Any, str]:
        data = None
        if content is not None:
            data = json.dumps(content).encode()
        request = Request(self.api + path, data, _HEADERS, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urlopen(request, timeout=30) as response:
                return json.load(response), response.headers.get("Link", "")
        except HTTPError as error:
            raise _refusal(error, method) from None
        except (OSError, HTTPException, ValueError) as error:
            raise CommentError(f"GitHub gave no usable answer: {one_line(error)}.", may_pass=True) from None


def _refusal(error: HTTPError, method: str) -> CommentError:
    if (seconds := _seconds_to_wait(error)) is not None:
        return CommentError(f"GitHub's rate limit was reached ({error.code}).", may_pass=True, seconds=seconds)
    if error.code == 403:
        message = "The token may not write: a fork's is read-only, and others need pull-requests: write."
        return CommentError(message, may_pass=False)
    was_deleted = (method, error.code) == ("PATCH", 404)
    return CommentError(f"GitHub answered {error.code} {error.reason}.", may_pass=was_deleted or error.code >= 500)


def _seconds_to_wait(error: HTTPError) -> int | None:
    """Return the wait that GitHub asks for after a rate limit, or None if this is another refusal."""
    wait, reset = error.headers.get("Retry-After", ""), error.headers.get("X-RateLimit-Reset", "")
    if wait.isdigit():
        return int(wait)
    if error.code not in (403, 429):
        return None
    if error.headers.get("X-RateLimit-Remaining") == "0" and reset.isdigit():
        return max(0, int(reset) - int(time.time()))
    # A secondary limit may come with no header, and is then told by its message.
    if error.code == 429 or b"rate limit" in error.read().lower():
        return _MAX_SECONDS_TO_WAIT
    return None
