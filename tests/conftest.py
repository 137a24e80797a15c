import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ach_hub.base.ports import free_port
from ach_hub.hub.proxy import proxy_command

from .rigs import images
from .rigs.backends import each_backend
from .rigs.browser import chromium
from .rigs.cluster import Cluster, Namespace, push
from .rigs.engine import STANDINS, Engine, exclusive_use
from .rigs.gpus import CARDS, TWO_GPUS
from .rigs.hub import Hub
from .rigs.needs import eventually, program
from .rigs.repository import Repository, course
from .rigs.supercomputer import Supercomputer, converted_images

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _apart_from_the_machines_hubs(tmp_path_factory):
    os.environ["ACH_GPU_CLAIMS"] = str(tmp_path_factory.mktemp("claims"))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def _apart_from_other_tests_hubs(tmp_path_factory, monkeypatch):
    """Every test's stand-in GPUs have the same UUIDs."""
    monkeypatch.setenv("ACH_GPU_CLAIMS", str(tmp_path_factory.mktemp("claims")))


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "courses", course(image=images.TUTORIAL, streamer=images.STREAMER))


@pytest.fixture(scope="session")
def upstream():
    if not os.environ.get("ACH_UPSTREAM"):
        pytest.skip("ACH_UPSTREAM doesn't name a clone of NVIDIA/accelerated-computing-hub")
    return Path(os.environ["ACH_UPSTREAM"])


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvml")
    options = ["-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1"]
    subprocess.run([program("cc"), *options, STANDINS / "fake_nvml.c"], check=True)
    return folder


@pytest.fixture
def gpus(nvml_library, tmp_path):
    """An environment in which NVML has two GPUs. Rewrite the file FAKE_NVML to change them."""
    (tmp_path / "gpus.txt").write_text(TWO_GPUS)
    return {"LD_LIBRARY_PATH": str(nvml_library), "FAKE_NVML": str(tmp_path / "gpus.txt")}


@pytest.fixture
def machine(gpus, tmp_path):
    """Gives the config of a machine with CUDA and that many cards. `gpus` then has them."""
    (card := tmp_path / "card").mkdir()
    card.chmod(0o777)
    Path(f"{gpus['FAKE_NVML']}.memory").symlink_to(card)
    library = ["-shared", "-fPIC", "-o", card / "libcuda.so.1", STANDINS / "fake_cuda.c"]
    subprocess.run([program("cc"), *library], check=True)

    def config(cards=2, flags="-", **variables):
        lines = (f"{uuid} -1 0 23034 0 0 {flags} NVIDIA L4\n" for uuid in CARDS[:cards])
        (tmp_path / "gpus.txt").write_text("".join(lines))
        lent = {
            "LD_LIBRARY_PATH": str(card),
            "FAKE_COUNTERS": str(card / "counters"),
            "FAKE_CUDA_DEVICES": ",".join(CARDS[:cards]),
            "FAKE_CUDA_MEMORY": str(card),
            "PYTHONPATH": str(STANDINS / "libraries"),
            "ACH_NCU_PATH": str(STANDINS / "profiler"),
            "ACH_NSYS_PATH": str(STANDINS / "tracer"),
        }
        volumes = {str(card): str(card), str(STANDINS): {"bind": str(STANDINS), "mode": "ro"}}
        return f"c.Spawner.environment = {lent | variables}\nc.DockerSpawner.volumes = {volumes}\n"

    return config


@pytest.fixture(scope="session")
def built_images(request):
    proxy_command()  # It may need the network, which the rigs' namespaces lack.
    marks = (mark for item in request.session.items for mark in item.iter_markers("image"))
    wanted = {mark.args[0] for mark in marks}
    on_cluster = any(item.get_closest_marker("kubernetes") for item in request.session.items)
    with exclusive_use():
        images.build_stale(wanted | {images.HUB} if on_cluster else wanted)
        if on_cluster:
            push([images.HUB, images.TUTORIAL, images.STREAMER, *wanted])
        yield


@pytest.fixture(scope="session")
def running_engine(built_images):
    with Engine() as engine:
        yield engine


@pytest.fixture(scope="session")
def cluster(built_images):
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def namespace(cluster):
    """The test, and all that it starts, runs on the cluster's network."""
    with cluster.network():
        namespace = Namespace(cluster, "restricted")
        yield namespace
        namespace.remove()


@pytest.fixture
def supercomputer(built_images, request):
    """The test, and all that it starts, runs on its login node. Its marker takes its settings."""
    wanted = (mark.args[0] for mark in request.node.iter_markers("image"))
    sif_files, marks = (
        converted_images([images.TUTORIAL, *wanted]),
        request.node.iter_markers("slurm"),
    )
    with Supercomputer(sif_files, **{k: v for x in marks for k, v in x.kwargs.items()}) as site:
        yield site


@contextlib.contextmanager
def _using(engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", Engine.url)
    monkeypatch.setenv("PATH", engine.path)
    with engine.network():
        yield engine.client
    engine.clear()


@pytest.fixture
def engine(running_engine, monkeypatch):
    """A Docker client. The test, and all that it starts, runs on the engine's network."""
    with _using(running_engine, monkeypatch) as client:
        yield client


@pytest.fixture(scope="module")
def module_engine(running_engine):
    """Like `engine`, for a file whose tests share one hub."""
    with pytest.MonkeyPatch.context() as patch, _using(running_engine, patch) as client:
        yield client


@pytest.fixture
def registry(engine, tmp_path):
    address = f"127.0.0.1:{free_port('127.0.0.1')}"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "registry")}}
    config = {"version": 0.1, "storage": storage, "http": {"addr": address}}
    (tmp_path / "registry.yml").write_text(json.dumps(config))
    with open(tmp_path / "registry.log", "w") as log:
        command = [program("docker-registry"), "serve", tmp_path / "registry.yml"]
        process = subprocess.Popen(command, stdout=log, stderr=log)
    eventually(lambda: "listening" in (tmp_path / "registry.log").read_text())
    yield address
    process.kill()


@pytest.fixture(params=each_backend())
def backend(request):
    if request.param == "docker":
        request.getfixturevalue("engine")
    if request.param == "kubernetes":
        request.getfixturevalue("namespace")
    if request.param == "slurm":
        request.getfixturevalue("supercomputer")
    return request.param


@pytest.fixture
def run_hub(tmp_path, request):
    """Ask for it after `engine`, a cluster or `backend`, so that its hubs stop before they do."""
    with contextlib.ExitStack() as hubs:
        started = []

        def run(repository, backend, *arguments, **options):
            folder = tmp_path / f"hub{len(started)}"
            if backend == "kubernetes":
                env, config = request.getfixturevalue("namespace").outside_hub()
                options["env"] = options.get("env", {}) | env
                options["config"] = config + options.get("config", "")
            if backend == "slurm":
                site = request.getfixturevalue("supercomputer")
                options["env"] = options.get("env", {}) | site.env
                options["config"] = site.hub_config + options.get("config", "")
            hub = Hub(folder, "--repo", repository, "--backend", backend, *arguments, **options)
            started.append(hubs.enter_context(hub))
            return hub

        yield run


@pytest.fixture
def learner():
    """Ask for it after `engine` or `backend`, so that the browser is on their network."""
    with chromium() as learner:
        yield learner
