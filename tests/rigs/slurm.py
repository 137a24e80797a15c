"""A real Slurm on this machine, in a network namespace of its own. Its GPUs are /dev/null."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from .engine import network_of
from .needs import eventually, missing, program

NOBODY = 65534
CONFIG = """\
ClusterName=test
SlurmctldHost={controller}
SlurmctldPort=8170
SrunPortRange=8180-8199
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge/socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=256
SlurmdParameters=config_overrides
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=2,bf_interval=2
MessageTimeout=5
KillWait=2
GresTypes=gpu,shard
"""
NODE = "NodeName={name} {place} Port={port} {size} Gres={gres}\n"


class Slurm:
    """`nodes` gives the type of each GPU of each node, and `config` adds partitions and the like.

    Inside its `with`, this thread and all that it starts are on Slurm's network. Commands need
    `env`.
    """

    controller = "localhost(127.0.0.1)\nCommunicationParameters=NoCtldInAddrAny,NoInAddrAny"
    node_size = "CPUs=16 RealMemory=8000"
    shards = {}  # by node
    parent_folder = None

    def __init__(self, nodes, config):
        self.nodes, self.config, self.daemons = nodes, config, {}

    def __enter__(self):
        if os.geteuid():
            missing("Slurm's daemons need root")
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._machines())
            # Not under pytest's folder, which the users of jobs can't enter.
            self.folder = Path(tempfile.mkdtemp(prefix="ach-slurm-", dir=self.parent_folder))
            stack.callback(shutil.rmtree, self.folder)
            self.folder.chmod(0o755)
            self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
            self._write_config()
            stack.callback(self._stop_all)
            self._start_munge()
            self._start_accounting()
            for name in ("slurmctld", *self.nodes):
                self.start(name)
            eventually(lambda: self.run("sinfo", "-h", "-o%T", check=False).split() == ["idle"])
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        print((self.folder / "slurmctld.log").read_text()[-1500:])
        self._stack.close()

    def start(self, name, *options):
        """Start slurmctld, or the slurmd of the node with that name."""
        command = ["slurmctld"] if name == "slurmctld" else ["slurmd", "-N", name]
        self._launch(name, *command, "-D", *options)

    def stop(self, name):
        self.daemons[name].terminate()
        self.daemons.pop(name).wait(60)

    def run(self, name, *arguments, check=True, user=None):
        done = subprocess.run(
            [program(name), *map(str, arguments)],
            env=os.environ | self.env,
            cwd="/",
            user=user,
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def path_as(self, uid):
        """A PATH on which Slurm's commands run as that user."""
        (folder := self.folder / f"as-{uid}").mkdir()
        for name in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            become = f"setpriv --reuid={uid} --regid={uid} --clear-groups"
            (folder / name).write_text(f'#!/bin/sh\ncd /; exec {become} {program(name)} "$@"\n')
            (folder / name).chmod(0o755)
        return f"{folder}:{os.environ['PATH']}"

    def submit(self, script, *options):
        """Submit a job as a plain user, and return its id."""
        options = ["--parsable", "--output=/dev/null", *options, f"--wrap={script}"]
        return self.run("sbatch", *options, user=NOBODY).strip()

    def jobs(self, *options):
        """The state of each job that has not ended, by id."""
        lines = self.run("squeue", "--all", "--noheader", "--format=%i %T", *options).splitlines()
        return dict(map(str.split, lines))

    def _machines(self):
        return _private_network()

    def _place_of(self, node):
        return "NodeHostname=localhost NodeAddr=127.0.0.1"

    def _start_accounting(self):
        pass

    def _write_config(self):
        folder, gres = self.folder, ""
        config = CONFIG.format(folder=folder, controller=self.controller)
        for name in ("state", "dev", "munge", *self.nodes):
            (folder / name).mkdir(mode=0o755)
        for port, (name, types) in enumerate(self.nodes.items(), 8171):
            counts = ",".join(f"gpu:{each}:{types.count(each)}" for each in dict.fromkeys(types))
            shards, where = self.shards.get(name), self._place_of(name)
            counts += f",shard:{shards}" * bool(shards)
            config += NODE.format(
                name=name, place=where, port=port, size=self.node_size, gres=counts
            )
            for number, each in enumerate(types):
                # Slurm tells a job its GPUs only if their files are devices.
                (device := folder / "dev" / f"{name}-gpu{number}").symlink_to("/dev/null")
                gres += f"NodeName={name} AutoDetect=off Name=gpu Type={each} File={device}\n"
            gres += f"NodeName={name} Name=shard Count={shards}\n" * bool(shards)
        (folder / "slurm.conf").write_text(config + self.config)
        (folder / "gres.conf").write_text(gres)

    def _start_munge(self):
        folder = self.folder / "munge"
        self.run("mungekey", "--create", f"--keyfile={folder}/key")
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        self._launch("munged", "munged", "--foreground", f"--socket={folder}/socket", *files)
        eventually((folder / "socket").exists)

    def _launch(self, name, command, *arguments):
        with open(self.folder / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen(
                [program(command), *arguments],
                env=os.environ | self.env,
                cwd=self.folder,  # It is where one that crashes leaves its core.
                stdout=log,
                stderr=log,
            )

    def _stop_all(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.wait()
        # A job's slurmstepd leaves the daemons' tree, but it stays on this rig's network.
        network = os.readlink("/proc/thread-self/ns/net")
        for process in psutil.process_iter(["name"]):
            with contextlib.suppress(psutil.Error, OSError):
                is_step = process.info["name"] == "slurmstepd"
                if is_step and os.readlink(f"/proc/{process.pid}/ns/net") == network:
                    for each in (*process.children(recursive=True), process):
                        each.kill()


@contextlib.contextmanager
def _private_network():
    # Slurm can't resolve 127.0.0.1 where that is the only address.
    script = f"{program('ip')} link set lo up && ip addr add 127.0.0.2/8 dev lo && echo && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--net", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline(), "no network namespace could be made"
        with network_of(holder.pid):
            yield
