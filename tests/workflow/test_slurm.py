"""A real single-node SLURM on loopback, with all of its files in a temporary folder."""

import contextlib
import getpass
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slurm

CLIENTS = ("sbatch", "srun", "squeue", "sinfo", "scontrol", "scancel", "sacct", "sacctmgr")
RUN = ["pelara", "run", "mine", "--profile", "slurm", "--slurm-no-account"]
RUN += ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", "2"]
SUBMISSIONS = ["squeue", "--states=all", "--noheader", "--format=%T %k"]
CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MinJobAge=3600
KillWait=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def slurm(project):
    """Returns a function that runs a SLURM command."""
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.fail("needs SLURM: apt-get install slurmctld slurmd slurm-client munge")
    # NoInAddrAny makes the daemons listen on the address of the host's name.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.fail("this host's name must resolve to a loopback address")
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        conf = home / "slurm.conf"
        ports = free_port(), free_port()
        conf.write_text(CONF.format(home=home, user=getpass.getuser(), ports=ports))

        # The plugin drops SLURM_CONF from the environment, so each client gets it from a wrapper.
        for folder in ("bin", "spool"):
            (home / folder).mkdir()
        for client in CLIENTS:
            command = shlex.join(["env", f"SLURM_CONF={conf}", shutil.which(client)])
            (home / "bin" / client).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (home / "bin" / client).chmod(0o755)
        project.env["PATH"] = f"{home / 'bin'}{os.pathsep}{project.env['PATH']}"

        def serve(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        def client(name, *arguments):
            return subprocess.run([home / "bin" / name, *arguments], capture_output=True).stdout

        subprocess.run(["mungekey", f"--keyfile={home}/munge.key"], check=True)
        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        serve("munged", "--foreground", f"--socket={home}/munge.socket", *files)
        project.wait_until((home / "munge.socket").exists, seconds=20)
        serve("slurmctld", "-D", "-f", conf)
        serve("slurmd", "-D", "-N", "localhost", "-f", conf)
        project.wait_until(lambda: b"idle" in client("sinfo"), seconds=60)
        stack.callback(client, "scancel", "--me")
        yield client


def test_slurm_without_a_shared_results_folder_gives_the_scores_of_a_local_run(
    project, slurm, tmp_path
):
    needs = {"params": {"name": "threaded"}, "threads": 2, "resources": {"mem_mb": 1234}}
    project.configure({"model": needs, "ours": {"estimator": "pelara.PlackettLuceClassifier"}})
    expected = project.score("--cores", "2").drop(columns="predictions")
    shutil.rmtree(project.folder / "results")

    # Each job fetches its inputs into a folder of its own.
    storage = ["--default-storage-provider", "fs", "--default-storage-prefix", tmp_path / "remote"]
    storage += ["--remote-job-local-storage-prefix", tmp_path / "node" / "$SLURM_JOB_ID"]
    storage += [
        "--shared-fs-usage",
        "persistence",
        "software-deployment",
        "sources",
        "source-cache",
    ]
    project.run(*RUN, *storage, "--retries", "0")
    results = tmp_path / "remote/results/mine"
    pd.testing.assert_frame_equal(project.scores(results).drop(columns="predictions"), expected)
    assert (results / "report.html").exists()
    assert not (project.folder / "results").exists()
    assert len(list(tmp_path.glob("node/*"))) > 2
    submitted = slurm(*SUBMISSIONS[:-1], "--format=%T %C %m %l %k").decode().splitlines()
    fits = sorted(line.split()[:4] for line in submitted if "rule_fit_folds" in line)
    assert fits == [["COMPLETED", "1", "2000M", "2:00:00"], ["COMPLETED", "2", "1234M", "2:00:00"]]


def test_a_job_that_slurm_always_ends_becomes_a_failure_in_the_report(project, slurm):
    project.configure(
        {"fine": {}, "doomed": {"params": {"name": "doomed", "trouble": "cancelled"}}}
    )
    expected = project.score().drop(columns="predictions")
    for folder in ("results/mine", "results/_store/table/*/fits"):
        shutil.rmtree(*project.folder.glob(folder))
    (project.folder / "trouble").touch()
    assert "doomed on table, 3 folds, killed" in project.run(*RUN, fails=True)
    assert slurm(*SUBMISSIONS).count(b"CANCELLED rule_fit_folds") == 3
    assert project.scores().status.tolist() == ["ok"] * 3 + ["killed"] * 3
    assert "The cluster ended" in (project.folder / "results/mine/report.html").read_text()

    project.take_fits()
    (project.folder / "trouble").unlink()
    pd.testing.assert_frame_equal(project.score().drop(columns="predictions"), expected)
    assert project.take_fits() == ["doomed"] * 3
