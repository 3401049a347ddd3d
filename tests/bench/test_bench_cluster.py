"""A real Dask scheduler and two workers, started here on the loopback address."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from finitum.bench import benchmark

distributed = pytest.importorskip("distributed")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def test_a_cluster_gives_the_local_answers_and_survives_the_loss_of_a_worker(
    study, start, tmp_path
):
    card, remote = tmp_path / "scheduler.json", tmp_path / "remote"
    remote.mkdir()
    start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", card, cwd=remote)
    study.wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
    address = json.loads(card.read_text())["address"]
    options = (address, *LOOPBACK, "--nthreads", 1, "--local-directory", remote)
    doomed = start("dask", "worker", *options, "--no-nanny", cwd=remote)
    start("dask", "worker", *options, cwd=remote)
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)

    def busy_on_the_doomed_worker():
        children = {child.pid for child in psutil.Process(doomed.pid).children()}
        return sum(pid in children for _, pid, _ in study.solves()) >= 2

    config = study.config(
        'pause = 0.15\ngrid = {first = ["nothing", "raise"]}',
        "seeds = [1, 2, 3, 4]",
        'grid = {numbers = "*.txt"}',
    )
    with ThreadPoolExecutor() as background:
        running = background.submit(benchmark, config, scheduler=address)
        study.wait_for(lambda: running.done() or busy_on_the_doomed_worker())
        doomed.kill()
        on_cluster = running.result(60)
    assert len(study.solves()) > 16, "the lost worker's run is done again"
    # The workers read their own copies, in their own folders.
    assert all(run.answer["file"].startswith(str(remote)) for run in on_cluster.runs)

    def answers(comparison):
        columns = ("problem", "solver", "seed", "stopped", "score", "message")
        return [[row[column] for column in columns] for row in comparison.rows()]

    assert answers(on_cluster) == answers(benchmark(config))
    assert len(on_cluster.runs) == 8
