"""A loopback server for the part of GitHub's REST API that the Action uses, and a runner for action.yml's steps."""

import json
import os
import re
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "reviewer", "type": "User"}
TOKENS = {"Bearer workflow": BOT, "Bearer read-only": BOT, "Bearer personal": PERSON}
COMMENTS = "/repos/team/models/issues/7/comments"


class GitHub(HTTPServer):
    """`faults` holds (method, status, headers and message, whether the request still takes effect), each used once."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.comments, self.faults, self.requests = f"http://127.0.0.1:{self.server_port}", [], [], []

    def add(self, body, user):
        self.comments.append({"id": 1000 + len(self.comments), "body": body, "user": user})
        return self.comments[-1]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.command)
        self.content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = next((each for each in self.server.faults if each[0] == self.command), None)
        status, content, headers = self.answer() if fault is None or fault[3] else (0, None, {})
        if fault is not None:
            self.server.faults.remove(fault)
            headers = dict(fault[2])
            status, content = fault[1], {"message": headers.pop("message", "Fault")}
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    do_POST = do_PATCH = do_GET

    def answer(self):
        url, token, comments = urlsplit(self.path), self.headers["Authorization"], self.server.comments
        if token not in TOKENS:
            return 401, {"message": "Bad credentials"}, {}
        if (self.command, url.path) == ("GET", COMMENTS):
            query = {"per_page": ["30"], "page": ["1"]} | parse_qs(url.query)
            size, page = min(100, int(query["per_page"][0])), int(query["page"][0])
            link = f'<{self.server.url}{COMMENTS}?per_page={size}&page={page + 1}>; rel="next"'
            return 200, comments[(page - 1) * size : page * size], {"Link": link} if page * size < len(comments) else {}
        if url.path == "/user" and TOKENS[token] is PERSON:
            return 200, PERSON, {}
        if url.path == "/user" or token == "Bearer read-only":
            return 403, {"message": "Resource not accessible by integration"}, {}
        body = json.loads(self.content)["body"]
        if len(body) > 65_536:
            return 422, {"message": "Validation Failed"}, {}
        if (self.command, url.path) == ("POST", COMMENTS):
            return 201, self.server.add(body, TOKENS[token]), {}
        for comment in comments:
            if (self.command, url.path) == ("PATCH", f"/repos/team/models/issues/comments/{comment['id']}"):
                comment["body"] = body
                return 200, comment, {}
        return 404, {"message": "Not Found"}, {}

    def log_message(self, *_):
        pass


def run_action(github, **inputs):
    """Run the shell steps after Install as a runner would. Return the exit code, outputs, job summary and log."""
    temporary = Path(tempfile.mkdtemp(dir=Path.cwd().parent))
    context = {
        "github.base_ref": "main",
        "github.event.pull_request.number": "7",
        "github.event.pull_request.head.sha": "0123456789abcdef",
        "steps.upload.outputs.artifact-url": f"{github.url}/artifacts/1",
        **{f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()},
        **{f"inputs.{name}": value for name, value in ({"token": "workflow"} | inputs).items()},
    }
    files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    machine = {"RUNNER_TEMP": temporary, "GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "team/models"}
    machine |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    log, outputs = "", {}
    for step in (each for each in ACTION["runs"]["steps"][1:] if "run" in each):
        own = {
            name: re.sub(r"\$\{\{ (\S+).*?}}", lambda found: context.get(found[1], ""), value)
            for name, value in step["env"].items()
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        environment = {**os.environ, **machine, **files, **own}
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        log += done.stdout
        assert done.returncode == 0 or step["name"] == "Rule", log
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        context.update({f"steps.audit.outputs.{name}": value for name, value in outputs.items()})
    return done.returncode, outputs, files["GITHUB_STEP_SUMMARY"].read_text(encoding="utf-8"), log
