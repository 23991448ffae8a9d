"""Studies on real clusters, S3 and a tracking server, all on loopback: `make test-cluster`."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import urllib.error
import urllib.request
import uuid

import psutil
import pytest
from mlflow import MlflowClient

import services
from helpers import ONE_CELL, ROOT, listening_on, nytt, results, run_here, sets, summary, wait_until
from store_contract import StoreContract
from study.store import Store

pytestmark = pytest.mark.cluster
HEAD, WORKER, LATE_WORKER = 21000, 21400, 21800
SMALL = [*ONE_CELL, "metrics=si_sdr"]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with services.seaweedfs(tmp_path_factory.mktemp("s3")) as settings:
        yield settings


@pytest.fixture
def store(s3, monkeypatch, tmp_path):
    for name, value in {**s3, "NYTT_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    return Store(f"s3://nytt/{uuid.uuid4().hex}")


class TestS3(StoreContract):
    def test_wrong_credentials_are_refused_and_not_shown(self, store, tmp_path):
        options = ["--store", store.uri, "--out", tmp_path]
        done = nytt(
            "run", "mismatch_grid", *options, status=2, env={"AWS_SECRET_ACCESS_KEY": "hunter2"}
        )
        assert "cannot use the store" in done.stderr
        assert "hunter2" not in done.stderr


def submit(env, *arguments, options=()):
    job = ["python", "-m", "study.mismatch_grid", *map(str, arguments)]
    return subprocess.Popen(
        ["ray", "job", "submit", f"--address=http://127.0.0.1:{HEAD + 1}", *options, "--", *job],
        env={**os.environ, **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(job, status=0):
    said = job.communicate(timeout=400)[0]
    assert job.returncode == status, said
    return said


def test_a_job_loses_a_node_and_gains_one_and_gets_the_numbers_of_a_local_run(
    tmp_path, store, in_process, monkeypatch
):
    env, longer = services.node_environment(tmp_path), "training.steps=100"

    # Ray takes 127.0.0.1 to mean a node that stands alone, so each has another loopback address.
    def node(name, role, port, address, env):
        options = ["--num-cpus=1", f"--node-ip-address={address}"]
        return services.ray_node(role, port, tmp_path / name, env, *options)

    joining = ["worker", f"127.0.0.2:{HEAD}"]
    with (
        services.mlflow_on_postgresql(tmp_path / "mlflow") as tracking,
        node("head", ["head", "127.0.0.2"], HEAD, "127.0.0.2", env | tracking) as head,
        node("worker", joining, WORKER, "127.0.0.3", env) as worker,
    ):
        for guarded in (
            f"http://127.0.0.1:{HEAD + 1}/api/jobs/",
            f"{tracking['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/experiments/search",
        ):
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.urlopen(guarded)

        # A path that leads to another folder on each node, as a disk that is not shared does.
        said = output_of(submit(env, "--preset", "smoke", "--store", "/proc/self/cwd/store"), 1)
        assert "does not see the store" in said
        said = output_of(submit(env, *sets("resources.gpus=1", "resources.wait_s=1")), 1)
        assert "asks for 1 CPU and 1 GPU, and no node has that" in said

        job = submit(env, "--preset", "smoke", "--store", store.uri, *sets(longer))
        wait_until(lambda: len(store.names("stages")) > 30)
        assert list((tmp_path / "worker/cache").rglob("*.f32"))
        services.kill_tree(worker)
        with node("late", joining, LATE_WORKER, "127.0.0.4", env):
            said = output_of(job)
        assert "its worker was lost; trying again" in said
        assert list((tmp_path / "late/cache").rglob("*.f32"))

        out = tmp_path / "nytt-runs"
        assert len(summary(out)["hardware"]) == 2
        for name, value in tracking.items():
            monkeypatch.setenv(name, value)
        client = MlflowClient(tracking["MLFLOW_TRACKING_URI"])
        runs = client.search_runs([client.get_experiment_by_name("mismatch_grid").experiment_id])
        assert [run.info.status for run in runs] == ["FINISHED"] * 25
        places = [out, head.logs, tmp_path / "mlflow/mlartifacts"]
        files = [path for place in places for path in place.rglob("*") if path.is_file()]
        assert sum(path.name == "model.safetensors" for path in files) == 24
        written = b"".join(path.read_bytes() for path in files) + f"{said}{runs}".encode()
        assert not [name for name, secret in services.SECRETS.items() if secret.encode() in written]

    run_here(tmp_path / "local", longer)
    assert results(out).equals(results(tmp_path / "local"))


def test_a_single_head_runs_a_job_with_no_options_and_its_results_outlive_it(tmp_path):
    """The job's own copy of the study has a small default, so that this takes seconds."""
    env, project = services.node_environment(tmp_path), tmp_path / "project"
    for folder in ("study", "search_spaces"):
        shutil.copytree(ROOT / folder, project / folder)
    small = "preset: smoke\nmethods: ctt\ngrid: {n_add: all}\n"
    (project / "search_spaces/mismatch_grid.yaml").write_text(small)
    with services.ray_node(["head"], HEAD, tmp_path / "head", env) as head:
        assert listening_on(head) == {"127.0.0.1"}
        assert "Unprocessed" in output_of(submit(env, options=[f"--working-dir={project}"]))
    assert summary(tmp_path / "nytt-runs")["stages"]["train"]["computed"] == 2
    assert (tmp_path / "nytt-runs/mlflow.db").exists()


def test_a_pretend_gpu_is_refused_unless_it_seems_to_work_and_is_then_shared(tmp_path):
    """Ray hands out GPUs by count, so a pretend one shows how many trials it lets on."""
    env, checkpoints = services.node_environment(tmp_path), tmp_path / "nytt-runs/store/checkpoints"
    slow = ["n_add=traffic", "methods=nytt", "training.steps=600", "metrics=si_sdr"]
    slow += ["resources.checkpoint_s=0.2", "resources.gpus=0.5"]
    project = tmp_path / "project"
    for folder in ("study", "search_spaces"):
        shutil.copytree(ROOT / folder, project / folder)
    with (project / "study/training/device.py").open("a") as code:
        code.write("require_gpu = lambda: None\n")
    with (project / "study/runner/rehearsal.py").open("a") as code:
        code.write("rehearse = lambda *_: None\n")

    with services.ray_node(["head"], HEAD, tmp_path / "head", env, "--num-cpus=4", "--num-gpus=1"):
        said = output_of(submit(env, "--preset", "smoke", *sets(*slow)), 1)
        assert "torch cannot use the GPU" in said
        assert not list(tmp_path.glob("nytt-runs/store/stages/*"))

        job = submit(env, "--preset", "smoke", *sets(*slow), options=[f"--working-dir={project}"])
        at_once = set()
        wait_until(
            lambda: at_once.add(len(list(checkpoints.glob("[!.]*")))) or job.poll() is not None
        )
        output_of(job)
    assert max(at_once) == 2  # of three, though there were CPUs for all


def test_the_slurm_script_requeues_at_the_time_limit_and_resumes(tmp_path):
    """On one node, with stand-ins for Slurm's two commands. Ray and the study are real."""
    for name, text in {
        "srun": 'while [[ $1 == --* ]]; do shift; done; exec "$@"',
        "scontrol": f'[[ $1 == show ]] && echo localhost || echo "$@" >> {tmp_path}/asked',
    }.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    env = {**os.environ, **services.node_environment(tmp_path), "SLURM_SUBMIT_DIR": str(ROOT)}
    env |= {"PATH": f"{tmp_path}:{env['PATH']}", "SLURM_JOB_NODELIST": "localhost"}
    env |= {"SLURM_JOB_ID": str(os.getpid()), "SLURM_CPUS_PER_TASK": "1"}
    out, slow = tmp_path / "nytt-runs", ["training.steps=700", "resources.checkpoint_s=0.2"]
    script = ["bash", ROOT / "cluster/slurm.sbatch", "mismatch_grid", "--preset", "smoke"]
    for time_runs_out in (True, False):
        with (tmp_path / "log").open("w") as log:
            job = subprocess.Popen(
                [*script, *sets(*SMALL, *slow)],
                env=env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            if time_runs_out:
                wait_until(lambda: list(out.glob("store/checkpoints/[!.]*")))
                assert not (out / "mlflow.db").exists()
                job.send_signal(signal.SIGUSR1)
            assert job.wait(200) == 0, (tmp_path / "log").read_text()
        finally:  # as Slurm does when a job ends
            for process in psutil.process_iter():
                with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
                    if os.getsid(process.pid) == job.pid:
                        process.kill()
    assert (tmp_path / "asked").read_text() == f"requeue {os.getpid()}\n"
    histories = [json.loads(path.read_text()) for path in out.glob("store/data/*/history.json")]
    assert sorted(history["resumed_at"] > 0 for history in histories) == [False, False, True]
    assert len(MlflowClient(f"sqlite:///{out}/mlflow.db").search_runs(["1"])) == 4


def test_the_scripts_pass_shellcheck():
    scripts = [ROOT / name for name in ("cluster/node.sh", "cluster/slurm.sbatch", ".ci/run")]
    done = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
