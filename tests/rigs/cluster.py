"""A real Kubernetes cluster of two nodes, in namespaces that leave the machine's own network alone.

The control plane, a registry and DNS share one network, which tests enter. It has no route out.
"""

import contextlib
import json
import os
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil

from . import images
from .engine import CACHE, STANDINS, Engine, network_of
from .needs import eventually, missing, program
from .tools import conda_programs

ROOT = Path(__file__).parents[2]
FOLDER, KEPT = CACHE / "cluster", CACHE / "cluster-images"
ADDRESS, REGISTRY_PORT = "10.99.0.1", 5000
NODES = {"node1": 1, "node2": 2}
GPU = "nvidia.com/gpu"
PAUSE = "ach-test-pause:1"
PACKAGES = [
    *(f"kubernetes-{part}=1.34" for part in ("server", "node", "client")),
    *("etcd", "kubernetes-helm", "cni-plugins", "coredns"),
]


def node_address(node):
    return f"10.99.0.{10 + NODES[node]}"


def sh(script, **options):
    result = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{script}\n{result.stderr}"
    return result.stdout


def registry_at(address, folder):
    storage = {"filesystem": {"rootdirectory": str(KEPT / "registry")}}
    config = {"version": 0.1, "storage": storage, "http": {"addr": address}}
    (folder / "registry.yml").write_text(json.dumps(config))
    return [program("docker-registry"), "serve", folder / "registry.yml"]


def push(tags):
    """To the registry that the nodes take for Docker Hub. The cache's lock must be held."""
    KEPT.mkdir(exist_ok=True)
    with Engine() as engine, engine.network(), open(KEPT / "registry.log", "w") as log:
        if not engine.client.images.list(PAUSE):
            sh(
                f"{program('cc')} -static -o pause {STANDINS}/pause.c; tar cf pause.tar pause",
                cwd=KEPT,
            )
            changes = ['ENTRYPOINT ["/pause"]']
            engine.client.api.import_image(f"{KEPT}/pause.tar", *PAUSE.split(":"), changes=changes)
        address = f"127.0.0.1:{REGISTRY_PORT}"
        with subprocess.Popen(registry_at(address, KEPT), stdout=log, stderr=log) as registry:
            try:
                eventually(lambda: "listening" in (KEPT / "registry.log").read_text())
                for tag in (PAUSE, *tags):
                    name = f"{address}/{tag if '/' in tag else f'library/{tag}'}"
                    engine.client.images.get(tag).tag(name)
                    assert '"error"' not in (said := engine.client.images.push(name)), said
            finally:
                registry.kill()


class Cluster:
    def __enter__(self):
        for needed in ("containerd", "conntrack", "iptables", "openssl", "nsenter"):
            program(needed)
        self.tools = conda_programs("kubernetes", PACKAGES)
        path = f"{self.tools}/bin:{os.environ['PATH']}"
        self.env = os.environ | {"PATH": path, "KUBECONFIG": str(FOLDER / "admin.json")}
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir()
        self.processes, self._volumes = [], 0
        with contextlib.ExitStack() as stack:
            stack.callback(self.__exit__)
            self._holder = self._run("network", ["unshare", "--net", "sleep", "inf"])
            self._wait_for_own_network(self._holder)
            with self.network():
                self._start_control_plane()
                for node in NODES:
                    self._start_node(node)
                self._wait_until_ready()
                # Nodes keep images between runs, and this tag moves with every change to the code.
                self.remove_image(images.HUB)
            stack.pop_all()
        return self

    def __exit__(self, *error):
        for process in reversed(self.processes):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        time.sleep(1)
        for node in NODES:
            for cgroup in self._cgroups(node):
                for folder, _, _ in os.walk(cgroup, topdown=False):
                    with contextlib.suppress(OSError):
                        os.rmdir(folder)

    def network(self):
        return network_of(self._holder.pid)

    def kubectl(self, *arguments, input=None, check=True):
        command = ["kubectl", *map(str, arguments)]
        result = subprocess.run(command, env=self.env, input=input, capture_output=True, text=True)
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout

    def get(self, kind, *arguments):
        return json.loads(self.kubectl("get", kind, *arguments, "-o", "json"))["items"]

    def apply(self, *items):
        listed = {"apiVersion": "v1", "kind": "List", "items": items}
        self.kubectl("apply", "--validate=false", "-f", "-", input=json.dumps(listed))

    def images_on(self, node):
        return self._ctr(node, "images ls -q").split()

    def remove_image(self, name):
        for node in NODES:
            for image in self.images_on(node):
                if name in image:
                    self._ctr(node, f"images rm {image}")

    def add_volumes(self, on_each=16):
        """In place of a provisioner: empty ones that claims can bind to."""
        free = [each for each in self.get("pv") if each["status"]["phase"] == "Available"]
        made = []
        for node in NODES:
            for _ in range(on_each - sum(node in each["metadata"]["name"] for each in free)):
                self._volumes += 1
                made.append(self._volume(node, f"{node}-{self._volumes}"))
        if made:
            self.apply(*made)

    def kubeconfig(self, name, token):
        server = {"server": f"https://{ADDRESS}:6443", "certificate-authority": f"{FOLDER}/api.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        (FOLDER / f"{name}.json").write_text(json.dumps(config))
        return str(FOLDER / f"{name}.json")

    def _run(self, name, command, **env):
        with open(FOLDER / f"{name}.log", "w") as log:
            options = {"env": self.env | env, "stdout": log, "stderr": log, "cwd": FOLDER}
            process = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
        self.processes.append(process)
        return process

    def _wait_for_own_network(self, process):
        ours = os.readlink("/proc/thread-self/ns/net")
        eventually(lambda: os.readlink(f"/proc/{process.pid}/ns/net") != ours)

    def _start_control_plane(self):
        names = f"IP:{ADDRESS},IP:10.96.0.1,DNS:kubernetes.default.svc"
        sh(
            f"""
            ip link set lo up; ip link add nodes type bridge
            ip addr add {ADDRESS}/24 dev nodes; ip link set nodes up
            openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=api \\
                -addext subjectAltName={names} -out api.crt -keyout api.key""",
            cwd=FOLDER,
        )
        token = secrets.token_hex(16)
        (FOLDER / "tokens").write_text(f'{token},admin,admin,"system:masters"\n')
        admin = f"--kubeconfig={self.kubeconfig('admin', token)}"
        (FOLDER / "Corefile").write_text(
            f"cluster.local {{\n kubernetes {{\n kubeconfig {FOLDER}/admin.json\n }}\n}}"
        )
        self._run("registry", registry_at(f"{ADDRESS}:{REGISTRY_PORT}", FOLDER))
        self._run("etcd", ["etcd", "--data-dir=etcd", "--unsafe-no-fsync"])
        api = f"""--etcd-servers=http://127.0.0.1:2379 --advertise-address={ADDRESS}
            --tls-cert-file=api.crt --tls-private-key-file=api.key --token-auth-file=tokens
            --service-account-key-file=api.crt --service-account-signing-key-file=api.key
            --service-account-issuer=https://kubernetes.default.svc --authorization-mode=RBAC
            --service-cluster-ip-range=10.96.0.0/16 --kubelet-preferred-address-types=InternalIP"""
        self._run("api", ["kube-apiserver", *api.split()])
        eventually(lambda: self.kubectl("get", "--raw=/readyz", check=False) == "ok", 120)
        alone = [admin, "--leader-elect=false"]
        self._run("controllers", ["kube-controller-manager", *alone, "--root-ca-file=api.crt"])
        self._run("scheduler", ["kube-scheduler", *alone])
        self._run("dns", ["coredns"])

    def _start_node(self, node):
        folder, number, address = FOLDER / node, NODES[node], node_address(node)
        self._configure(node, folder)
        holder = self._run(f"{node}-network", ["unshare", "--net", "sleep", "inf"])
        self._wait_for_own_network(holder)
        (other,) = NODES.keys() - {node}
        inside = f"nsenter --net=/proc/{holder.pid}/ns/net"
        sh(f"""
            ip link add {node} type veth peer name eth0 netns {holder.pid}
            ip link set {node} master nodes up
            ip route add 10.244.{number}.0/24 via {address}
            {inside} sh -ec 'ip link set lo up; ip addr add {address}/24 dev eth0
                ip link set eth0 up; ip route add default via {ADDRESS}
                ip route add 10.244.{NODES[other]}.0/24 via {node_address(other)}
                echo 1 >/proc/sys/net/ipv4/ip_forward'""")
        enter = ""
        for cgroup in self._cgroups(node):
            cgroup.mkdir(exist_ok=True)
            for name in ("cpuset.cpus", "cpuset.mems") if "cpuset" in cgroup.parts else ():
                (cgroup / name).write_text((cgroup.parent / name).read_text())
            enter += f"echo $$ >{cgroup}/cgroup.procs; "
        own = "unshare --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc"
        script = (
            f"{enter}exec {inside} {own} bash {Path(__file__).with_name('node.sh')} {node} {folder}"
        )
        setattr(self, node, self._run(node, ["bash", "-ec", script], NODE_IP=address))

    def _cgroups(self, node):
        """A child of each of our own."""
        lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        named = [(names.removeprefix("name="), path) for _, names, path in lines]
        places = (Path("/sys/fs/cgroup", name, path.lstrip("/")) for name, path in named)
        return [place / f"ach-{node}" for place in places if (place / "cgroup.procs").exists()]

    def _configure(self, node, folder):
        (folder / "cni").mkdir(parents=True)
        ipam = {"type": "host-local", "subnet": f"10.244.{NODES[node]}.0/24"}
        ipam["routes"] = [{"dst": "0.0.0.0/0"}]
        bridge = {"type": "bridge", "isGateway": True, "hairpinMode": True, "ipam": ipam}
        network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]}
        (folder / "cni/pods.conflist").write_text(json.dumps(network))
        (folder / "containerd.toml").write_text(f"""
            version = 2
            root = "{KEPT / node}"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE}"
            restrict_oom_score_adj = true
            disable_apparmor = true
            disable_hugetlb_controller = true
            cni = {{bin_dir = "{self.tools}/lib/cni", conf_dir = "{folder}/cni"}}
            registry.mirrors."docker.io".endpoint = ["http://{ADDRESS}:{REGISTRY_PORT}"]
        """)
        signals = ("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available")
        kubelet = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "clusterDNS": [ADDRESS],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "cgroupDriver": "cgroupfs",
            "enforceNodeAllocatable": [],
            "oomScoreAdj": 0,
            "failSwapOn": False,
            "imageGCHighThresholdPercent": 100,
            "evictionHard": dict.fromkeys(signals, "0%"),
            "nodeStatusUpdateFrequency": "2s",
        }
        (folder / "kubelet.json").write_text(json.dumps(kubelet))

    def _wait_until_ready(self):
        def ready():
            for node in NODES:
                if getattr(self, node).poll() is not None:
                    missing(f"a node doesn't start here: {(FOLDER / f'{node}.log').read_text()}")
            return self.kubectl("get", "nodes").count(" Ready") == len(NODES)

        eventually(ready, 120, "the nodes")
        # The stand-in GPU: the scheduler counts it as it would a device plugin's.
        one = json.dumps({"status": {"capacity": {GPU: "1"}, "allocatable": {GPU: "1"}}})
        for node in NODES:
            self.kubectl("patch", "node", node, "--subresource=status", "--type=merge", "-p", one)
        default = {"storageclass.kubernetes.io/is-default-class": "true"}
        self.apply(
            {
                "apiVersion": "storage.k8s.io/v1",
                "kind": "StorageClass",
                "metadata": {"name": "local", "annotations": default},
                "provisioner": "kubernetes.io/no-provisioner",
                "volumeBindingMode": "WaitForFirstConsumer",
            }
        )

    def _volume(self, node, name):
        (folder := FOLDER / "volumes" / name).mkdir(parents=True)
        term = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
        spec = {
            "capacity": {"storage": "20Gi"},
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "local",
            "local": {"path": str(folder)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}},
        }
        return {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": name},
            "spec": spec,
        }

    def _ctr(self, node, command):
        (first,) = psutil.Process(getattr(self, node).pid).children()
        return sh(f"nsenter --target {first.pid} --mount ctr -n k8s.io {command}")


class Namespace:
    """One test's, with the Role that operators apply, and the pod security that it names."""

    def __init__(self, cluster, security):
        self.cluster, self.name = cluster, f"test-{secrets.token_hex(3)}"
        cluster.kubectl("create", "namespace", self.name)
        self.enforce(security)
        self.kubectl("apply", "-f", ROOT / "deploy/kubernetes/role.yaml")
        cluster.add_volumes()
        eventually(lambda: self.get("serviceaccounts"))

    def enforce(self, security):
        label = f"pod-security.kubernetes.io/enforce={security}"
        self.cluster.kubectl("label", "--overwrite", "namespace", self.name, label)

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("-n", self.name, *arguments, **options)

    def get(self, kind, *labels):
        return self.cluster.get(kind, "-n", self.name, "-l", ",".join(labels))

    def pod_of(self, user):
        (pod,) = self.get("pods", f"hub.jupyter.org/username={user}")
        return pod

    def outside_hub(self):
        """The environment and config of a hub that runs beside the cluster, with only that Role."""
        self.kubectl("create", "serviceaccount", "hub", check=False)
        token = self.kubectl("create", "token", "hub").strip()
        config = f"""
c.JupyterHub.hub_ip = {ADDRESS!r}
c.Spawner.start_timeout = 100
c.KubeSpawner.namespace = {self.name!r}
c.KubernetesHost.gpu_count = 2
c.KubernetesHost.gpu_model = {{"name": "NVIDIA L4"}}
c.KubernetesHost.helper_image = {images.HUB!r}
"""
        return {"KUBECONFIG": self.cluster.kubeconfig(self.name, token)}, config

    def remove(self):
        print(self.kubectl("get", "pods,pvc", "-o", "wide"), self.kubectl("get", "events")[-3000:])
        self.kubectl("delete", "deployments,daemonsets,services", "--all")
        self.kubectl("delete", "pods", "--all", "--grace-period=1")
        self.cluster.kubectl("delete", "namespace", self.name, "--wait=false")
