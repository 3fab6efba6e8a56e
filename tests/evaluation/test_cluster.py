"""A real `dask scheduler` and `dask worker` processes, each in a folder of its own."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from builders import tiny_study, write_capture
from distributed import Client

import simeye
from simeye import InputError, run
from simeye.estimators.kernel_ridge import KernelRidge
from simeye.package import SHIPPED
from simeye.results.store import open_store


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        flags = [
            "--host=127.0.0.1",
            "--port=0",
            "--dashboard-address=127.0.0.1:0",
            "--no-dashboard",
        ]
        self.scheduler = self._start(
            "scheduler", *flags, f"--scheduler-file={folder / 'address.json'}"
        )
        self.client = Client(scheduler_file=folder / "address.json", set_as_default=False)
        self.address = self.client.scheduler.address

    def _start(self, kind, *flags, home=None):
        home = home or self.folder / f"{kind}-{len(self.processes)}"
        home.mkdir(exist_ok=True)
        command = [sys.executable, "-m", "dask", kind, *flags]
        self.processes.append(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def worker(self, home=None):
        flags = [
            "--host=127.0.0.1",
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        return self._start("worker", self.address, *flags, home=home)


@pytest.fixture
def cluster(tmp_path):
    running = Cluster(tmp_path)
    yield running
    running.client.close(timeout=2)
    for process in running.processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    capture = write_capture(tmp_path_factory.mktemp("cluster") / "take")
    return tiny_study(source={"path": capture}, search={"trials": 14})


@pytest.fixture(scope="module")
def alone(study, tmp_path_factory):
    return run(study, tmp_path_factory.mktemp("alone"), workers=1)


def test_the_result_survives_the_death_of_every_worker_and_the_loss_of_the_source(
    cluster, study, alone, tmp_path
):
    first, copy = cluster.worker(), shutil.copytree(study.source.path, tmp_path / "take")

    def upheaval(now):
        if now.done >= 4 and first.poll() is None:
            shutil.rmtree(copy)
            first.kill()
            first.wait()
            cluster.worker()

    assert (
        run(study, tmp_path / "out", capture=copy, scheduler=cluster.address, progress=upheaval)
        == alone
    )
    assert first.returncode is not None


def test_a_lost_scheduler_is_a_clear_message_and_the_study_resumes(cluster, study, alone, tmp_path):
    cluster.worker()

    def cut(now):
        if now.done >= 4 and cluster.scheduler.poll() is None:
            cluster.scheduler.kill()
            time.sleep(0.2)

    with pytest.raises(InputError, match="scheduler was lost"):
        run(study, tmp_path / "out", scheduler=cluster.address, progress=cut)
    assert run(study, tmp_path / "out", workers=1) == alone


def test_a_worker_with_another_simeye_is_refused(cluster, study, tmp_path):
    other = tmp_path / "other" / "simeye"
    shutil.copytree(
        Path(simeye.__file__).parent, other, ignore=shutil.ignore_patterns("__pycache__")
    )
    for data in ("hardware", "studies"):
        shutil.copytree(SHIPPED / data, other.parent / data)
    with (other / "search" / "stages.py").open("a") as source:
        source.write("\nSUBJECTS_TO_RESERVE_FROM = 2\n")
    cluster.worker(home=other.parent)
    with pytest.raises(InputError, match="another version of simeye"):
        run(study, tmp_path / "out", scheduler=cluster.client)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda self, data: 1 / 0, ZeroDivisionError, "on trial-3. Finished work is saved"),
        (lambda self, data: np.full((len(data), 2), np.nan), InputError, "diverged"),
    ],
)
def test_a_trial_that_raises_or_diverges_leaves_the_study_intact(
    study, alone, tmp_path, fault, kind, message
):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(kind, match=message):
        run(
            study,
            tmp_path,
            workers=1,
            progress=lambda now: now.done == 3 and patch.setattr(KernelRidge, "predict", fault),
        )
    with open_store(tmp_path) as store:
        assert len(store.trials()) == 3
    assert run(study, tmp_path, workers=1) == alone
