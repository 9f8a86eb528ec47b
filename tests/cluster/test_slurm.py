"""Tasks under a real srun, and the prolog and epilog of deploy/slurm."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import need
from rig import GPUSCOPE, ROOT, Json, eventually
from slurm import PATH, Slurm


@pytest.fixture(scope="module")
def slurm() -> Iterator[Slurm]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", PATH)
        need("slurmctld", "slurm-wlm")
        need("munged", "munge")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuscope-slurm-", dir="/tmp")))
        stack.callback(os.umask, os.umask(0o022))
        folder.chmod(0o755)
        yield Slurm(folder, stack)


def report(path: Path) -> Json:
    return json.loads(subprocess.run([GPUSCOPE, "report", "--json", path], capture_output=True, check=True).stdout)


def submit(slurm: Slurm, work: Path, *options: str) -> str:
    """A job that runs until there is a file `done`. Gives its id."""
    script = "srun sh -c 'until [ -e done ]; do sleep 0.1; done'"
    result = slurm.run("sbatch", "--parsable", *options, "--wrap", script, cwd=work)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def finish(slurm: Slurm, work: Path, *logs: Path) -> None:
    for log in logs:
        eventually(lambda: log.exists() and '"started"' in log.read_text(), f"the recorder of {log}")  # noqa: B023
    (work / "done").touch()
    slurm.wait_until_idle()


def test_the_tasks_of_srun_are_one_job(slurm: Slurm) -> None:
    work = slurm.new_folder("tasks")
    script = f"{slurm.gpuscope} mark train; echo $SLURM_JOB_ID; exit $((SLURM_PROCID == 3 ? 7 : 0))"
    result = slurm.run(
        *("srun", "--nodes=2", "--ntasks-per-node=2", "--gres=gpu:1", "--comment=no-gpuscope"),
        *(slurm.gpuscope, "run", "-o", "runs/%j/", "--", "sh", "-c", script),
        cwd=work,
    )
    assert result.returncode == 7, result.stderr
    job = result.stdout.split()[0]
    assert result.stderr.count(f"full report: gpuscope report runs/{job}/\n") == 1
    assert "exists" not in result.stderr
    found = report(work / "runs" / job)
    assert (found["complete"], found["exit_code"], found["team"]["job"]) == (True, 7, job)
    assert [(task["rank"], task["exit_code"]) for task in found["team"]["tasks"]] == [(0, 0), (1, 0), (2, 0), (3, 7)]
    assert [(gpu["label"], gpu["in_job"]) for gpu in found["gpus"]] == [
        (f"{node}:{index}", index == 0) for node in ("node1", "node2") for index in (0, 1)
    ]
    assert [(step["name"], step["writers"]) for step in found["steps"]] == [("train", 4)]
    slurm.wait_until_idle()
    assert [each.name for each in work.iterdir()] == ["runs"], "the comment keeps the prolog from recording"


def test_a_batch_script_is_no_task_and_its_steps_are_launches(slurm: Slurm) -> None:
    work = slurm.new_folder("steps")
    step = f"srun {slurm.gpuscope} run -q -o steps/ -- true"
    script = f"{slurm.gpuscope} run -q -o script/ -- true; {step}; {step}"
    assert slurm.run("sbatch", "--ntasks=2", "--wrap", script, cwd=work).returncode == 0
    slurm.wait_until_idle()
    alone, steps = report(work / "script"), report(work / "steps")
    assert (alone["complete"], alone["team"]) == (True, None)
    assert [(task["launch"], task["rank"]) for task in steps["team"]["tasks"]] == [(1, 0), (1, 1), (2, 0), (2, 1)]
    assert not list(work.glob("gpuscope-*")), "a job without GPUs is not recorded"


def test_the_epilog_leaves_one_report_of_all_nodes_beside_the_output(slurm: Slurm) -> None:
    work, logs = slurm.new_folder("work"), slurm.new_folder("the logs $(of) jobs")
    job = submit(slurm, work, "--nodes=2", "--gres=gpu:1", f"--output={logs}/%j.out")
    folder = logs / f"gpuscope-{job}"
    finish(slurm, work, folder / "node1.log", folder / "node2.log")
    assert "2 tasks" in (logs / f"gpuscope-{job}.txt").read_text()
    assert (logs / f"gpuscope-{job}.html").read_text().lower().startswith("<!doctype html>")
    assert sorted(each.name for each in folder.iterdir()) == [
        "node1.gpuscope",
        "node1.log",
        "node2.gpuscope",
        "node2.log",
    ]
    assert {each.stat().st_uid for each in logs.rglob("*")} == {slurm.user.pw_uid}
    found = report(folder)
    assert found["complete"]
    assert len({gpu["uuid"] for gpu in found["gpus"]}) == len(found["gpus"]) == 2, "one of each node's two"
    assert not list((slurm.folder / "state").iterdir())


def test_a_job_without_an_output_file_gets_its_report_where_it_ran(slurm: Slurm) -> None:
    work = slurm.new_folder("quiet")
    job = submit(slurm, work, "--nodelist=node1", "--gres=gpu:2", "--output=/dev/null")
    finish(slurm, work, work / f"gpuscope-{job}/node1.log")
    assert "Totals" in (work / f"gpuscope-{job}.txt").read_text()
    assert len(report(work / f"gpuscope-{job}")["gpus"]) == 2


def test_links_of_the_user_reach_nothing_that_the_user_cannot(slurm: Slurm) -> None:
    work, closed = slurm.new_folder("links"), slurm.folder / "closed"
    closed.mkdir()
    (closed / "file").write_text("as it was")
    (closed / "file").chmod(0o444)
    closed.chmod(0o555)
    job = submit(slurm, work, "--hold", "--nodelist=node1", "--gres=gpu:1")
    folder = slurm.new_folder(f"links/gpuscope-{job}")
    for link in (work / f"gpuscope-{job}.txt", work / f"gpuscope-{job}.html"):
        link.symlink_to(closed / "file")
    slurm.run("scontrol", "release", job)
    finish(slurm, work, folder / "node1.log")
    assert "Totals" in (work / f"gpuscope-{job}.txt").read_text()
    assert [(each.name, each.read_text()) for each in closed.iterdir()] == [("file", "as it was")]
    closed.chmod(0o755)


def test_a_job_that_can_write_nowhere_runs_and_drains_no_node(slurm: Slurm) -> None:
    closed = slurm.folder / "read-only"
    closed.mkdir(mode=0o555)
    assert slurm.run("srun", "--gres=gpu:1", "echo", "ran", cwd=closed).stdout == "ran\n"
    slurm.wait_until_idle()
    assert not list(closed.iterdir())


@pytest.mark.parametrize("script", ["prolog.sh", "epilog.sh"])
@pytest.mark.parametrize("job", [{}, {"SLURM_JOB_GPUS": "0", "SLURM_JOB_ID": "1", "SLURMD_NODENAME": "n"}])
def test_the_scripts_succeed_whatever_they_lack(script: str, job: dict[str, str], tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    environment = {"GPUSCOPE_STATE": f"{tmp_path}/file/state", "SLURM_JOB_UID": "1", "SLURM_JOB_GID": "1", **job}
    result = subprocess.run([ROOT / "deploy/slurm" / script], env=environment, capture_output=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


@pytest.mark.parametrize(
    ("told", "recorded_in"),
    [
        ({"SLURM_JOB_STDOUT": "logs/%j/out"}, "logs/9"),
        ({"SLURM_JOB_START_TIME": "1"}, "."),
        ({"SLURM_JOB_COMMENT": "no-gpuscope"}, None),
    ],
)
def test_the_controller_is_not_asked_for_what_the_prolog_was_told(
    told: dict[str, str], recorded_in: str | None, tmp_path: Path
) -> None:
    (tmp_path / "logs/9").mkdir(parents=True)
    (tmp_path / "scontrol").write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    (tmp_path / "scontrol").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SLURM_JOB_WORK_DIR": str(tmp_path), **told}
    command = ["bash", str(ROOT / "deploy/slurm/record-job.sh"), "true", "2s", "9", "node1", "0"]
    subprocess.run(command, env=environment, capture_output=True, check=False)
    assert not (tmp_path / "asked").exists()
    logs = list(tmp_path.rglob("node1.log"))
    assert logs == ([tmp_path / recorded_in / "gpuscope-9/node1.log"] if recorded_in else [])
