"""A private Docker engine that leaves the machine's own engine and network alone."""

import contextlib
import ctypes
import fcntl
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import docker
import psutil

from .needs import eventually, missing, program
from .tools import CACHE, debian_programs

STANDINS = Path(__file__).parents[1] / "standins"
# A socket's path is too short to hold the cache's. Each cache has its own engine.
RUN = Path("/run/ach-hub-tests", hashlib.sha256(bytes(CACHE)).hexdigest()[:8])
MACHINES_CONTAINERD = Path("/run/containerd/containerd.sock")
CLONE_NEWNET = 0x40000000
MADE_BY_TESTS = re.compile(r"-pinned:|^localhost/|^127\.0\.0\.1:")

# For building: the machine's network, with no change to it.
NO_NETWORK_CHANGES = ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
# The engine's interfaces to other machines, and those machines' subnets.
TO_HUB, TO_OUTSIDE = "to-hub", "to-outside"
LINKS = {TO_HUB: "10.98.1", TO_OUTSIDE: "10.98.2"}
HUB_ADDRESS = f"{LINKS[TO_HUB]}.2"
RESOLVER = f"{LINKS[TO_OUTSIDE]}.53"  # the engine's. It answers only where a test stands in for it.

# What ACH_DOCKER may choose: Debian's suite, and the package there that holds Docker's init.
RELEASES = {"26": ("trixie", "tini"), "28": ("sid", "tini-static")}
CDI = {"features": {"cdi": True}, "cdi-spec-dirs": [str(STANDINS / "cdi")]}


def search_path():
    """PATH, with the Docker that ACH_DOCKER names ahead of the machine's own."""
    if not (release := os.environ.get("ACH_DOCKER")):
        return os.environ["PATH"]
    assert release in RELEASES, f"ACH_DOCKER must be {' or '.join(RELEASES)}, or unset"
    suite, init = RELEASES[release]
    # Their runc needs a newer C library, so the machine's serves.
    packages = ["docker.io", "docker-cli", "containerd", init]
    root = debian_programs(f"docker-{release}", suite, packages)
    return f"{root}/usr/sbin:{root}/usr/bin:{os.environ['PATH']}"


@contextlib.contextmanager
def exclusive_use():
    """The cached images belong to one engine at a time."""
    if os.geteuid() != 0:
        missing("a private Docker engine needs root")
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


class Engine:
    """dockerd, in a network namespace of its own with no route out, unless `building`."""

    url = f"unix://{RUN}/docker.sock"

    def __init__(self, building=False):
        self.building = building
        if building:  # No hub may find it, or it would set this machine's firewall.
            self.url = f"unix://{RUN}/building.sock"

    def __enter__(self):
        RUN.mkdir(parents=True, exist_ok=True)
        program("dockerd")
        self.path = search_path()
        said = subprocess.check_output(["dockerd", "--version"], env={"PATH": self.path}, text=True)
        self.release = int(re.search(r"\d+", said)[0])
        assert os.environ.get("ACH_DOCKER", "") in ("", str(self.release)), f"Debian now has {said}"
        (RUN / "daemon.json").write_text(
            json.dumps({"dns": [RESOLVER]} | (CDI if self.has_cdi else {}))
        )
        self._command = command = [
            "dockerd",
            f"--config-file={RUN}/daemon.json",
            f"--data-root={CACHE}/docker",
            f"--exec-root={RUN}/exec",
            f"--pidfile={RUN}/pid",
            f"--host={self.url}",
        ]
        if self.building:
            return self._launch([*command, *NO_NETWORK_CHANGES])
        if MACHINES_CONTAINERD.exists():  # dockerd would use it, and its "host" is the machine.
            hide = f'mount -t tmpfs tmpfs {MACHINES_CONTAINERD.parent} && exec "$@"'
            apart = ["unshare", "--mount", "--propagation=slave", "sh", "-c", hide, "-"]
            self._command = command = [*apart, *command]
        # Chromium shares this network, and drops its requests whenever an address appears on it,
        # as an IPv6 one would a moment after each container starts.
        script = f"""{program("ip")} link set lo up
            echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
            exec "$@\""""
        self._launch(["unshare", "--net", "sh", "-c", script, "-", *command])
        self._check_apart()
        return self

    def _check_apart(self):
        """A hub sets the firewall of the engine's "host" network, which is containerd's."""
        own = [x for x in psutil.Process(self.process.pid).children() if x.name() == "containerd"]
        networks = {os.readlink(f"/proc/{each.pid}/ns/net") for each in own}
        if not networks or os.readlink("/proc/thread-self/ns/net") in networks:
            self.process.terminate()
            missing("the private engine's containers would share this machine's network")

    @property
    def has_cdi(self):
        return self.release >= 25

    @contextlib.contextmanager
    def stopped(self):
        """It comes back on the same network."""
        with self.network():
            self.process.terminate()
            self.process.wait(90)
            try:
                yield
            finally:
                self._launch(self._command)

    def _launch(self, command):
        # With the stand-in hook on its PATH, the engine accepts requests for GPUs.
        env = {**os.environ, "PATH": f"{STANDINS}:{self.path}"}
        with open(CACHE / "dockerd.log", "w") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        self.client = eventually(self._connect, 120, what="dockerd")
        return self

    def _connect(self):
        if self.process.poll() is not None:
            missing(f"dockerd doesn't start here: {(CACHE / 'dockerd.log').read_text()[-500:]}")
        with contextlib.suppress(docker.errors.DockerException):
            return docker.DockerClient(self.url, timeout=300)

    def __exit__(self, *error):
        self.clear()
        self.client.close()
        self.process.terminate()
        self.process.wait(60)

    def clear(self):
        """Remove all but the images that were built."""
        for container in self.client.containers.list(all=True, ignore_removed=True):
            container.remove(force=True)
        self.client.networks.prune()
        for volume in self.client.volumes.list():
            volume.remove()
        for image in self.client.images.list():
            for tag in filter(MADE_BY_TESTS.search, image.tags):
                self.client.images.remove(tag)

    def network(self):
        return network_of(self.process.pid)

    @contextlib.contextmanager
    def neighbour(self, link, addresses=()):
        """Be on another machine's network, which routes everything to the engine's over `link`.

        That machine has `addresses` too.
        """

        def ip(script):
            subprocess.run([program("ip"), "-batch", "-"], input=script, text=True, check=True)

        command, subnet = ["unshare", "--net", "sh", "-c", "echo; exec cat"], LINKS[link]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            with self.network():
                ip(f"""link add {link} type veth peer name eth0 netns {holder.pid}
                    addr add {subnet}.1/24 dev {link}
                    link set {link} up""")
                ip("".join(f"route add {each} via {subnet}.2\n" for each in addresses))
            try:
                with network_of(holder.pid):
                    ip(f"""link set lo up
                        addr add {subnet}.2/24 dev eth0
                        link set eth0 up
                        route add default via {subnet}.1""")
                    ip("".join(f"addr add {each}/32 dev eth0\n" for each in addresses))
                    yield
            finally:
                with self.network():
                    ip(f"link delete {link}")


def seats_containers(client, all=False):
    """Servers and streamers, without the hub's own helpers."""
    return client.containers.list(all=all, ignore_removed=True, filters={"label": "ach-hub.seat"})


@contextlib.contextmanager
def network_of(pid):
    """Put this thread, and the processes that it starts, on that process's network."""
    libc = ctypes.CDLL(None, use_errno=True)

    def enter(namespace):
        if libc.setns(namespace.fileno(), CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "setns")

    with open("/proc/thread-self/ns/net") as home, open(f"/proc/{pid}/ns/net") as away:
        enter(away)
        try:
            yield
        finally:
            enter(home)


def container_of(engine, user):
    (container,) = engine.containers.list(filters={"label": f"ach-hub.user={user}"})
    return container


def address_of(container):
    (network,) = container.attrs["NetworkSettings"]["Networks"].values()
    return network["IPAddress"]
