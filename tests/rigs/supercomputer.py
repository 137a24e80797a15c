"""A small supercomputer on this machine: a login node and two compute nodes, with real Slurm,
Apptainer, sudo and, if asked for, slurmdbd.

Each node has a network, a host name and a /tmp of its own. All three share /mnt, and a table of
Unix accounts that the machine itself never sees. No GPU is real.
"""

import contextlib
import ctypes
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from ach_hub.backends.slurm.owner import COMMAND as OWNER
from ach_hub.hub.proxy import proxy_command

from . import images
from .engine import Engine, network_of
from .hub import COMMAND, Hub, command_line
from .needs import eventually, program
from .slurm import Slurm
from .tools import CACHE, conda_programs

SHARED = Path("/mnt")
ADDRESSES = {"login": "10.97.0.1", "n1": "10.97.0.11", "n2": "10.97.0.12"}
HUB, PROJECT, GROUP = "achhub", "achguests", "students"
STUDENTS, OUTSIDER = ("ada", "bo"), "eve"
UIDS = {name: uid for uid, name in enumerate([HUB, PROJECT, *STUDENTS, OUTSIDER], 61000)}
OWN_ACCOUNTS = f"c.SlurmHost.learners_group = {GROUP!r}\n"
PARTITIONS = """
PartitionName=gpu Nodes=n1 Default=YES MaxTime=8:00:00
PartitionName=shared Nodes=n2 MaxTime=1:00:00
PartitionName=urgent Nodes=n1 PriorityTier=9
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
SlurmdTimeout=10
"""
ACCOUNTING = """
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStoragePass={folder}/munge/socket
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
"""
CLONE_FS, CLONE_NEWNS, CLONE_NEWUTS = 0x200, 0x20000, 0x4000000


def apptainer():
    return conda_programs("apptainer", ["apptainer=1.4"]) / "bin"


def converted_images(tags):
    """The SIF files of some of the tests' images, by name."""
    built = json.loads((CACHE / "images.json").read_text())
    files = {x: CACHE / "sif" / f"{built[x][:16]}-{x.replace(':', '-')}.sif" for x in tags}
    for tag, file in files.items():
        if not file.exists():
            convert(tag, file, "--mksquashfs-args=-comp lz4")  # gzip takes many minutes.
    return {tag: str(file) for tag, file in files.items()}


def convert(tag, file, *options):
    file.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        with Engine(building=True) as engine, open(f"{scratch}/image.tar", "wb") as archive:
            archive.writelines(engine.client.images.get(tag).save())
        build = [apptainer() / "apptainer", "-q", "build", "--disable-cache", *options]
        env = os.environ | {"PATH": f"{apptainer()}:{os.environ['PATH']}"}  # for its mksquashfs
        subprocess.run(
            [*build, f"{scratch}/sif", f"docker-archive:{scratch}/image.tar"], env=env, check=True
        )
        Path(scratch, "sif").rename(file)


def documented_sudoers():
    """The rules that the manual gives, with this machine's Python in the place of its example."""
    page = (images.ROOT / "docs/slurm.md").read_text()
    rules = re.search(r"```sudoers\n(.*?)```", page, re.DOTALL)[1]
    return rules.replace("/opt/ach-hub/bin/python", OWNER[0])


class Supercomputer(Slurm):
    controller = f"login({ADDRESSES['login']})"
    node_size = "CPUs=256 RealMemory=2000000"
    shards = {"n2": 8}
    parent_folder = SHARED

    def __init__(self, sif_files, accounting=False, config=""):
        super().__init__({"n1": ["l4", "l4"], "n2": ["a100", "a100"]}, PARTITIONS + config)
        self.accounting, self.programs, self._holders = accounting, apptainer(), {}
        self._proxy, python = proxy_command(), conda_programs("python-3.9", ["python=3.9"])
        self.hub_config = f"""
c.SlurmHost.folder = "{SHARED}/ach"
c.SlurmHost.project_account = {PROJECT!r}
c.SlurmHost.prologue = 'export PATH={SHARED}/bin:$PATH:{self.programs}'
c.SlurmHost.node_python = "{python}/bin/python3"
c.SlurmHost.image_sources = {sif_files!r}
c.SlurmHost.allowed = {{"partition": ["shared"], "reservation": ["class-*"]}}
c.SlurmHost.gres = {{"*": "gpu", "shared": "shard"}}
c.SlurmHost.poll_seconds = 1
"""

    @contextlib.contextmanager
    def hub(self, repository, config="", env=None):
        """A hub that runs as a plain user, with no rights but those of the manual's sudoers."""
        home = SHARED / "home" / HUB
        shutil.copytree(Path(self._proxy[-1]).parents[3], home / "proxy", symlinks=True)
        proxy = [
            *self._proxy[:-1],
            str(home / "proxy" / "/".join(Path(self._proxy[-1]).parts[-4:])),
        ]
        (home / ".gitconfig").write_text("[safe]\ndirectory = *\n")
        repository.path = shutil.copytree(repository.path, SHARED / "courses")
        config = f"{self.hub_config}c.ConfigurableHTTPProxy.command = {proxy}\n{config}"
        own = {"HOME": str(home), "XDG_CACHE_HOME": "", "XDG_DATA_HOME": "", "USER": HUB}
        options = {"env": self.env | own | (env or {}), "command": (*as_user(HUB), COMMAND)}
        hub = Hub(
            home / "hub", "--repo", repository, "--backend", "slurm", config=config, **options
        )
        os.chown(hub.folder, UIDS[HUB], UIDS[HUB])
        with hub:
            yield hub

    def on(self, node, *command, user="root"):
        """Run a command on a compute node, as someone who has logged in there."""
        words = [*self._entering(node), *(as_user(user) if user != "root" else ()), *command]
        return subprocess.run([*map(str, words)], capture_output=True, text=True, cwd="/")

    def job(self, user=None):
        """The fields of the one job that is waiting or running, or of that account's."""
        (id_,) = self.jobs(*[f"--user={user}"] * bool(user))
        return dict(re.findall(r"(\S+?)=(\S*)", self.run("scontrol", "show", "job", id_)))

    def processes_on(self, node):
        network = os.readlink(f"/proc/{self._holders[node]}/ns/net")
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(OSError, psutil.Error):
                line = [process, *process.parents()]
                if any(os.readlink(f"/proc/{x.pid}/ns/net") == network for x in line[:-1]):
                    found += [process] * (process.pid != self._holders[node])
        return found

    def left_on(self, node):
        """The processes and files that jobs have on a node."""
        ours = (x for x in self.processes_on(node) if x.pid != self.daemons[node].pid)
        files = self.on(node, "find", "/tmp", "-path", "*/ach-*/*", "-prune").stdout.split()
        return [*filter(None, map(command_line, ours)), *files]

    def crash(self, node):
        """Kill all that runs on a node, as a power cut would."""
        running = self.processes_on(node)
        for send in (psutil.Process.suspend, psutil.Process.kill):
            for process in running:
                with contextlib.suppress(psutil.Error):
                    send(process)
        self.daemons.pop(node).wait()

    def start(self, name, *options):
        if name in self.nodes:
            self._launch(name, *self._entering(name), program("slurmd"), "-D", "-N", name)
        else:
            super().start(name, *options)

    def expose(self, *paths):
        """Let every account reach those paths, on the login node and the nodes made after it."""
        for path in map(Path, paths):
            for folder in reversed(path.resolve().parents):
                if not folder.stat().st_mode & 0o001:
                    _open_up(folder)

    def _entering(self, node):
        return ["nsenter", f"--target={self._holders[node]}", "--net", "--mount", "--uts"]

    def _place_of(self, node):
        return f"NodeAddr={ADDRESSES[node]}"

    def _write_config(self):
        self.config += ACCOUNTING.format(folder=self.folder) * self.accounting
        super()._write_config()
        for name in ("slurm.conf", "gres.conf"):  # sudo passes no SLURM_CONF on.
            Path("/etc/slurm", name).symlink_to(self.folder / name)

    @contextlib.contextmanager
    def _machines(self):
        with contextlib.ExitStack() as stack:
            login = stack.enter_context(_machine("login"))
            stack.enter_context(network_of(login))
            stack.enter_context(_files_and_name_of(login))
            self._furnish()
            _ip("link add lan up type bridge", f"addr add {ADDRESSES['login']}/24 dev lan")
            for node in self.nodes:
                self._holders[node] = pid = stack.enter_context(_machine(node))
                _ip(f"link add {node} up master lan type veth peer eth0 netns {pid}")
                with network_of(pid):
                    _ip(f"addr add {ADDRESSES[node]}/24 dev eth0", "link set eth0 up")
                self.on(node, "mount", "-t", "tmpfs", "tmpfs", "/tmp").check_returncode()
            yield

    def _furnish(self):
        """Give the login node its shared file system, accounts and devices."""
        for folder in (SHARED, "/etc/slurm", "/etc/sudoers.d"):
            _mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
        for name in ("etc", "bin", "ach", *(f"home/{user}" for user in UIDS)):
            (SHARED / name).mkdir(parents=True)
        tables = {
            "passwd": [f"{x}:*:{n}:{n}::{SHARED}/home/{x}:/bin/bash" for x, n in UIDS.items()],
            "group": [*(f"{x}:x:{n}:" for x, n in UIDS.items()), f"{GROUP}:x:61100:ada,bo"],
            "hosts": [f"{address} {name}" for name, address in ADDRESSES.items()],
        }
        for name, lines in tables.items():
            (SHARED / "etc" / name).write_text(
                "\n".join([Path("/etc", name).read_text(), *lines, ""])
            )
            _mount("--bind", SHARED / "etc" / name, f"/etc/{name}")
        for user, uid in UIDS.items():
            os.chown(SHARED / "home" / user, uid, uid)
            (SHARED / "home" / user).chmod(0o700)
        os.chown(SHARED / "ach", UIDS[HUB], UIDS[HUB])
        Path("/etc/sudoers.d/ach-hub").write_text(documented_sudoers())
        # udev would open it to everyone. This copy leaves the machine's own as it is.
        os.mknod(fuse := SHARED / "etc/fuse", 0o20666, os.stat("/dev/fuse").st_rdev)
        fuse.chmod(0o666)
        _mount("--bind", fuse, "/dev/fuse")
        (SHARED / "bin/nvidia-smi").write_text("#!/bin/sh\necho the driver is here\n")
        (SHARED / "bin/nvidia-smi").chmod(0o755)
        self.expose(sys.executable, sys.prefix, __file__, self.programs, program("node"))

    def _start_accounting(self):
        if not self.accounting:
            return
        (data := self.folder / "database").mkdir()
        options = ["--no-defaults", "--user=root", "--skip-grant-tables", f"--datadir={data}"]
        self._launch("database", "mariadbd", *options, f"--socket={data}/socket")
        eventually((data / "socket").exists)
        socket = self.folder / "munge/socket"
        (config := self.folder / "slurmdbd.conf").write_text(
            f"AuthInfo=socket={socket}\nDbdHost=login\nSlurmUser=root\nPidFile={data}/pid\n"
            "StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\n"
        )
        config.chmod(0o600)
        self._launch("slurmdbd", "slurmdbd", "-D")
        eventually(lambda: self.run("sacctmgr", "show", "qos", check=False))
        self.run("sacctmgr", "-i", "add", "cluster", "test", check=False)

    def _stop_all(self):
        for node in self.nodes:
            for process in self.processes_on(node):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        super()._stop_all()


def as_user(name):
    return "setpriv", f"--reuid={UIDS[name]}", f"--regid={UIDS[name]}", "--init-groups"


def _open_up(folder):
    """Put a folder that all can enter, with the same things in it, over a private one."""
    view = Path(tempfile.mkdtemp(dir=SHARED / "etc"))
    view.chmod(0o755)
    for child in folder.iterdir():
        if child.is_symlink():
            (view / child.name).symlink_to(child.readlink())
        else:
            (view / child.name).mkdir() if child.is_dir() else (view / child.name).touch()
            _mount("--rbind", child, view / child.name)
    _mount("--rbind", view, folder)


def _mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def _ip(*commands):
    subprocess.run([program("ip"), "-batch", "-"], input="\n".join(commands), text=True, check=True)


@contextlib.contextmanager
def _machine(name):
    """A process that holds a network, mounts and a host name of its own."""
    script = f"hostname {name} && {shlex.quote(program('ip'))} link set lo up && echo && exec cat"
    command = ["unshare", "--net", "--mount", "--uts", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "no namespaces could be made"
        yield holder.pid


@contextlib.contextmanager
def _files_and_name_of(pid):
    """Give this thread, and what it starts, that process's mounts and host name."""
    libc, here = ctypes.CDLL(None, use_errno=True), os.getcwd()

    def enter(mounts, name):
        assert not libc.unshare(CLONE_FS)  # Threads share one root folder until then.
        assert not libc.setns(mounts.fileno(), CLONE_NEWNS), os.strerror(ctypes.get_errno())
        assert not libc.setns(name.fileno(), CLONE_NEWUTS)
        os.chdir(here)

    with contextlib.ExitStack() as stack:
        own, theirs = (
            [stack.enter_context(open(f"/proc/{whose}/ns/{kind}")) for kind in ("mnt", "uts")]
            for whose in ("thread-self", pid)
        )
        enter(*theirs)
        stack.callback(enter, *own)
        yield
