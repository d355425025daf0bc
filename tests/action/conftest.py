import subprocess
from threading import Thread

import pytest
from github_stand_in import GitHub


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with GitHub() as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def git(tmp_path, monkeypatch):
    """Work in a scratch repository, whose origin is a folder beside it."""

    def run(*arguments):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)

    run("init", "--bare", "--initial-branch=main", tmp_path / "origin")
    run("init", "--initial-branch=main", tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    run("remote", "add", "origin", tmp_path / "origin")
    run("commit", "--allow-empty", "--message", "Start")
    run("push", "origin", "main")
    return run
