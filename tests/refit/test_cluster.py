"""Against a real scheduler and two workers, on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest
from cases import audit, logistic, numeric
from sklearn.model_selection import GridSearchCV

import auditor
from auditor.refit import cluster

distributed = pytest.importorskip("distributed")
X, y = numeric(150)


@pytest.fixture
def dask(tmp_path):
    """Give the scheduler's address and the workers' processes."""
    card, processes = tmp_path / "scheduler.json", []

    def start(*arguments):
        shared = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            card,
        ]
        processes.append(
            subprocess.Popen([sys.executable, "-m", "dask", *arguments, *shared], stderr=subprocess.DEVNULL)
        )

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "2", "--no-nanny", "--local-directory", tmp_path)
        deadline = time.monotonic() + 90
        while not (card.exists() and card.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_record_equals_the_local_one_even_if_a_worker_is_killed(dask, monkeypatch):
    address, workers = dask
    search = GridSearchCV(logistic(), {"logisticregression__C": [0.01, 1]}, cv=2).fit(X, y)
    local, sent, scatter = audit(search, X, y, "auc=0.8"), [], cluster.Cluster._scatter
    monkeypatch.setattr(cluster.Cluster, "_scatter", lambda self, value: sent.append(value) or scatter(self, value))
    monkeypatch.setattr("auditor.refit.job.fit", None)  # so no refit can run in this process
    assert audit(search, X, y, "auc=0.8", scheduler=address) == local
    assert sum(X.equals(each) for each in sent) == 1

    with closing(cluster.Cluster(address)) as held:
        held._place(X)
        held._client.amm.run_once()  # which drops the spare copies of scattered data
        assert list(held._client.run(lambda: len(cluster._HOLDERS)).values()) == [1, 1]

    def kill_midway(label, done, total):
        if (label, done) == ("Refitting the model", 3):
            workers[0].kill()

    assert audit(search, X, y, "auc=0.8", scheduler=address, progress=kill_midway) == local
    assert workers[0].poll() is not None

    other = {**cluster._versions(), "scikit-learn": "0.1"}
    monkeypatch.setattr(cluster, "_versions", lambda: other)
    with pytest.raises(auditor.InputError, match=r"Install 0\.1 there"):
        audit(search, X, y, "auc=0.8", scheduler=address)


def test_a_scheduler_that_is_not_there_is_bad_input(folder, cli, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code, _, errors = cli("audit", "claim.toml", "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert (code, "Cannot reach the scheduler" in errors) == (2, True)
