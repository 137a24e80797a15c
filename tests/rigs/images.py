"""Builds the images that tests run, with no container registry. Each is cached by its inputs.

python -m tests.rigs.images
"""

import contextlib
import hashlib
import json
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

from .engine import CACHE, STANDINS, Engine, exclusive_use
from .needs import program

ROOT = Path(__file__).parents[2]
BASE = "ach-test-base:1"
CPU = "ach-hub-cpu:1"
HUB = "ach-test-hub:1"
TUTORIAL = "ach-test-tutorial:1"
STREAMER = "ach-test/nsight-streamer-nsys:1"
OWN_STREAMER = "ach-streamer:1"
PARALLEL = "ach-test-parallel:1"
DOCKER_CLI = "ach-test-docker-cli:1"
MICROMAMBA = "ach-test-micromamba:1"


def build_base(client):
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "root.tar")
        subprocess.run(
            [
                program("debootstrap"),
                "--variant=minbase",
                "--include=ca-certificates",
                "bookworm",
                root,
            ],
            check=True,
            capture_output=True,
        )
        # Builds trust what this machine trusts, for networks with a package cache.
        trusted = "/etc/machine-ca.crt"
        shutil.copy(ssl.get_default_verify_paths().cafile, f"{root}{trusted}")
        subprocess.run(["tar", "-C", root, "-cf", archive, "."], check=True)
        settings = [
            f"ENV PIP_CERT={trusted} NODE_EXTRA_CA_CERTS={trusted}",
            "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        ]
        client.api.import_image_from_file(str(archive), *BASE.split(":"), changes=settings)


def build(client, tag, context, base=BASE, **options):
    steps = client.api.build(
        str(context),
        tag=tag,
        buildargs={"BASE": base, **options.pop("arguments", {})},
        network_mode="host",
        forcerm=True,
        decode=True,
        **options,
    )
    log = ""
    for step in steps:
        log += step.get("stream", "")
        assert "error" not in step, f"building {tag}: {step['error']}\n{log[-3000:]}"


def build_tutorial(client):
    with tempfile.TemporaryDirectory(dir=CACHE) as context:
        shutil.copytree(STANDINS / "tutorial_image", context, dirs_exist_ok=True)
        if shutil.which("micromamba"):
            create = ["micromamba", "create", "-qy", "-c", "conda-forge", "python=3.10", "pip"]
            place = ["-p", f"{context}/python", "--relocate-prefix", "/opt/python"]
            subprocess.run([*create, *place], check=True)
        else:
            Path(context, "python").mkdir()
        build(client, TUTORIAL, context)


def build_hub(client):
    with tempfile.TemporaryDirectory(dir=CACHE) as context:
        shutil.copy(program("docker"), context)
        Path(context, "Dockerfile").write_text("FROM scratch\nCOPY docker /usr/local/bin/\n")
        build(client, DOCKER_CLI, context)
    recipe = {"dockerfile": "images/hub/Dockerfile", "arguments": {"DOCKER_CLI": DOCKER_CLI}}
    build(client, HUB, ROOT, **recipe)


def build_own_streamer(client):
    with tempfile.TemporaryDirectory(dir=CACHE) as context:
        shutil.copy(program("micromamba"), context)
        Path(context, "Dockerfile").write_text(
            f"FROM {BASE}\nCOPY micromamba /usr/local/bin/\nENV MAMBA_SSL_VERIFY=$PIP_CERT\n"
        )
        build(client, MICROMAMBA, context)
    recipe = {"dockerfile": "images/streamer/Dockerfile", "arguments": {"MICROMAMBA": MICROMAMBA}}
    # A tag keeps the first stage from being pruned.
    build(client, "ach-test-nsight:1", ROOT, target="nsight", **recipe)
    build(client, OWN_STREAMER, ROOT, **recipe)


# Image: (what it is made from, how).
RECIPES = {
    BASE: ([], build_base),
    CPU: (["images/cpu"], lambda client: build(client, CPU, ROOT / "images/cpu")),
    TUTORIAL: (["tests/standins/tutorial_image"], build_tutorial),
    STREAMER: (
        ["tests/standins/tutorial_image", "tests/standins/streamer_image"],
        lambda client: build(client, STREAMER, STANDINS / "streamer_image", base=TUTORIAL),
    ),
    PARALLEL: (
        ["tests/standins/tutorial_image", "tests/backends/docker/parallel_image"],
        lambda client: build(
            client, PARALLEL, ROOT / "tests/backends/docker/parallel_image", TUTORIAL
        ),
    ),
    HUB: (["images/hub", "ach_hub", "pyproject.toml"], build_hub),
    OWN_STREAMER: (["images/streamer", "ach_hub/streamers/desktop.py"], build_own_streamer),
}
ON_DEMAND = {HUB, OWN_STREAMER, PARALLEL}  # They take minutes.


def digest(inputs):
    files = (file for name in inputs for file in [ROOT / name, *sorted((ROOT / name).rglob("*"))])
    contents = (file.read_bytes() for file in files if file.is_file() and file.suffix != ".pyc")
    return hashlib.sha256(b"".join(contents)).hexdigest()


def build_stale(wanted=ON_DEMAND):
    record = CACHE / "images.json"
    built = json.loads(record.read_text()) if record.exists() else {}
    with contextlib.ExitStack() as stack:
        engine = None
        for tag, (inputs, recipe) in RECIPES.items():
            if built.get(tag) != digest(inputs) and (tag in wanted or tag not in ON_DEMAND):
                engine = engine or stack.enter_context(Engine(building=True))
                recipe(engine.client)
                built[tag] = digest(inputs)
                record.write_text(json.dumps(built))
                engine.client.images.prune()


if __name__ == "__main__":
    with exclusive_use():
        build_stale()
