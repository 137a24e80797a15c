"""Repositories' environments, built by a real engine with real pip and micromamba."""

import asyncio
import shutil
import socket

import pytest

from ach_hub.base.errors import AchError
from ach_hub.classroom import builds
from ach_hub.classroom.lifecycle import new_image
from ach_hub.releases.dockerfiles import MICROMAMBA

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.command import finished
from ...rigs.needs import eventually, program
from ...rigs.packages import (
    LESSON,
    SAY_VERSION,
    Index,
    Site,
    bridge_address,
    plain_course,
    write_channel,
)
from ...rigs.repository import notebook

pytestmark = [pytest.mark.docker, pytest.mark.slow]

FROM = f"FROM {images.TUTORIAL}\n"


@pytest.fixture
def index(engine, tmp_path):
    with Index(tmp_path / "wheels", bridge_address(engine)) as index:
        yield index


def run(engine, image, script):
    options = {"entrypoint": ["sh", "-ec", script], "user": "1000", "network_mode": "none"}
    return engine.containers.run(image, remove=True, **options).decode().split()


def test_a_class_keeps_its_build_through_a_crash_a_change_and_a_failure(index, run_hub, tmp_path):
    course = plain_course(tmp_path, {"requirements.txt": "greeter==1"})
    hub = run_hub(course, "docker", config=index.config)

    def command(*words, status=0):
        return finished(*words, "--state-dir", hub.state, "--json", status=status)[0]

    def version(user, **options):
        server = hub.server(user).start(**options)
        said = server.execute(SAY_VERSION)
        server.stop()
        return said

    index.open.clear()
    Caller(hub).create("monday", tutorial="greetings", roster="ada")
    eventually(lambda: index.downloads, 120, what="the build")
    hub.kill()
    hub.start()
    eventually(lambda: len(index.downloads) == 2, 120, what="the build to resume")
    teacher = Caller(hub)
    teacher("PUT", "/monday/preparation")
    assert teacher("GET", "/monday/board")["build"]["stage"] == "building"
    index.open.set()
    teacher.wait_for("monday", ada="ready")
    hub.server("ada").stop()
    assert version("ada", **{"class": "monday"}) == "1"

    course.commit({LESSON: notebook("# Corrected")})
    teacher("POST", "/monday/publish", image=True)
    course.commit({"requirements.txt": "greeter==2"})
    assert [row["build"] for row in command("images", "list")["images"] if "build" in row] == [
        "new"
    ]
    assert command("validate", course, "--tutorial", "greetings")["ok"]
    assert index.downloads == ["1", "1", "2"]
    assert (version("ada", **{"class": "monday"}), version("bob")) == ("1", "2")

    teacher("POST", "/monday/publish", image=True)
    course.commit({"requirements.txt": "greeter==3"})
    (failed,) = command("images", "build", status=1)["builds"]
    assert "No matching distribution found for greeter==3" in failed["failure"]
    assert teacher.refusal("POST", "/monday/publish", image=True).startswith("409")
    eventually(lambda: teacher("GET", "/monday/changes")["build"]["stage"] == "failed", 120)
    assert "can't be built from requirements.txt" in str(command("doctor", status=1))
    assert version("ada", **{"class": "monday"}) == "2"
    teacher("POST", "/monday/roll-back", what="image")
    assert version("ada", **{"class": "monday"}) == "1"


def test_building_again_changes_nothing_for_a_class_or_if_it_fails(engine, index, tmp_path):
    base = "moving:latest"
    engine.images.get(images.TUTORIAL).tag(base)
    course = plain_course(tmp_path, {"requirements.txt": "greeter"})
    site = Site(course, "docker", index, default_image=base)
    classroom, name, pinned = site.classroom, site.image, new_image(site.image)
    (tmp_path / "wheels/greeter-2-py3-none-any.whl").rename(newer := tmp_path / "newer")

    async def greeting(image):
        return await asyncio.to_thread(run, engine, image, "greet; echo $MOVED")

    async def story():
        await classroom.fetch_image(pinned, print)
        newer.rename(tmp_path / "wheels/greeter-2-py3-none-any.whl")
        await classroom.rebuild(name, print)
        assert await greeting(name) == ["hello", "from", "2"]

        replaced = engine.images.get(name).id
        (blank := engine.containers.create(base)).commit(*base.split(":"), changes="ENV MOVED=on")
        blank.remove()
        await site.builds.ensure(name)
        assert engine.images.get(name).id == replaced
        await classroom.rebuild(name, print)
        assert replaced not in {each.id for each in engine.images.list(all=True)}

        shutil.rmtree(tmp_path / "wheels")
        with pytest.raises(AchError, match="The earlier build stays"):
            await classroom.rebuild(name, print)
        assert (await site.builds.status(name)).stage == "ready"
        assert await greeting(name) == ["hello", "from", "2", "on"]
        assert await greeting(classroom.host.pinned_id(pinned)) == ["hello", "from", "1"]

    try:
        asyncio.run(story())
    finally:
        engine.images.remove(base)


def test_a_dockerfile_is_built_confined_and_without_the_solutions(engine, index, tmp_path):
    relay = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    with relay, Index(tmp_path / "other", bridge_address(engine)) as private:
        relay.bind((bridge_address(engine), 50000))  # Only streamers may reach such a port.
        probe = f"""
import os, socket
def reaches(address, port):
    with socket.socket() as link:
        link.settimeout(3)
        return not link.connect_ex((address, port))
def limit(*names):
    paths = (f"/sys/fs/cgroup/{{name}}" for name in names)
    return open(next(filter(os.path.exists, paths))).read().split()[0]
print(reaches(*{index.server_address}), reaches(*{private.server_address}))
assert "hush" in os.environ["ftp_proxy"]
*subnet, own = socket.inet_aton(socket.gethostbyname(socket.gethostname()))
as_streamer = socket.socket(type=socket.SOCK_DGRAM)
as_streamer.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
as_streamer.bind((socket.inet_ntoa(bytes([*subnet, own & 240 | 8])), 0))
as_streamer.sendto(b"hello", {relay.getsockname()})
print(os.environ["NVIDIA_VISIBLE_DEVICES"], limit("memory.max", "memory/memory.limit_in_bytes"))
print(limit("cpu.max", "cpu/cpu.cfs_quota_us"), limit("pids.max", "pids/pids.max"))
"""
        recipe = f"""{FROM}ARG NB_UID
ENV NVIDIA_VISIBLE_DEVICES=all
COPY . /course
COPY solutions /held
RUN echo $NB_UID > /seen \\
 && python /course/probe.py >> /seen
USER $NB_UID""".replace("\n", "\r\n")
        files = {"binder/Dockerfile": recipe.encode("utf-8-sig"), "probe.py": probe}
        course = plain_course(tmp_path, files | {"solutions/kernel.cu": "the answer"})
        proxy = {"ftp_proxy": f"http://ada:hush@{index.place}"}
        limits = {"build_memory": 1, "build_cpus": 1}
        status = Site(course, "docker", index, build_variables=proxy, **limits).build()
        with pytest.raises(BlockingIOError):
            relay.recv(5)
    assert status.stage == "ready", status.error
    seen = run(engine, status.image, "cat /seen")
    assert seen == ["1000", "True", "False", "void", str(2**30), "100000", "4096"]
    copied = run(engine, status.image, "cd /course; find * -type f -size +0")
    assert sorted(copied) == ["binder/Dockerfile", "probe.py"]
    assert run(engine, status.image, "cat /held/*") == []
    assert "hush" not in str(engine.images.get(status.image).history())
    assert not [each for each in engine.networks.list() if "-build-" in each.name]


def test_a_build_that_passes_a_limit_is_ended_and_cleared_away(engine, tmp_path, monkeypatch):
    before = {each.id for each in engine.images.list(all=True)}
    course = plain_course(tmp_path, {})

    def failure(recipe, **settings):
        course.commit({"Dockerfile": recipe})
        status = Site(course, "docker", **settings).build()
        assert status.stage == "failed"
        assert not engine.containers.list(all=True, filters={"label": "ach-hub.build"})
        return str(status.error)

    assert "stopped after 20 seconds" in failure(f"{FROM}RUN sleep 600", build_timeout=20)
    assert "build_memory" in failure(f"{FROM}RUN python -c \"b'x' * 2**30\"", build_memory=0.1)
    assert "Make it quieter" in failure(f"{FROM}RUN yes $(seq 100)")
    assert "missing.txt" in failure(f"{FROM}COPY missing.txt /")
    no_git = "RUN rm /usr/bin/git; ln -sf /bin/true /usr/bin/apt-get"
    assert "can't run a learner's server" in failure(FROM + no_git)

    course.commit({"Dockerfile": f"{FROM}RUN touch /private"})
    other = engine.images.get(Site(course, "docker").build().image)
    for name in (other.tags[0], other.short_id.removeprefix("sha256:"), other.id):
        assert "private to this hub" in failure(f"{FROM}COPY --from={name} /private /")
    other.tag("renamed:1")
    said = failure("FROM renamed:1")
    engine.images.remove("renamed:1")
    assert "for another course" in said

    course.commit({"Dockerfile": None})
    monkeypatch.setattr(builds, "KEEP_SECONDS", 0)
    asyncio.run(Site(course, "docker").classroom.keep_builds())
    left = [each for each in engine.images.list(all=True) if each.id not in before]
    assert [each.tags for each in left if "ach-hub.build" in each.labels] == []


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """It is downloaded before a test enters the engine's network."""
    folder = tmp_path_factory.mktemp("conda") / "channel"
    write_channel(folder, "python=3.12", "jupyterlab=4", "pip", "regex")
    return folder


@pytest.mark.parametrize("file", ["environment.yml", "runtime.txt"])
def test_binders_files_are_applied_in_order(channel, engine, index, tmp_path, file):
    (tmp_path / "wheels/conda-forge").symlink_to(channel / "conda-forge")
    (standin := tmp_path / "micromamba").mkdir()
    shutil.copy(program("micromamba"), standin)
    (standin / "Dockerfile").write_text("FROM scratch\nCOPY micromamba /bin/\n")
    engine.images.build(path=str(standin), tag=MICROMAMBA, forcerm=True)
    conda = """name: course
channels: [conda-forge]
dependencies: [python=3.12, pip, pip: [-r requirements.txt]]
prefix: C:\\Users\\ada\\envs\\course"""
    files = {
        f"binder/{file}": conda if file == "environment.yml" else "python-3.12",
        "binder/requirements.txt": "greeter==2",
        "binder/apt.txt": "# It is there already, since the rig has no Debian mirror.\ngit\n",
        "binder/postBuild": "#!/bin/sh\r\ngreet > /greeted; cat data/words >> /greeted\r\n",
        "data/words": "again",
    }
    variables = {"MAMBA_CHANNEL_ALIAS": f"http://{index.place}"}
    status = Site(plain_course(tmp_path, files), "docker", index, build_variables=variables).build()
    engine.images.remove(MICROMAMBA)
    assert status.stage == "ready", status.error
    assert not any("Requirement already satisfied: jupyter" in x for x in status.lines)
    *said, version = run(engine, status.image, "cat /greeted; echo; python -V")
    assert said == ["hello", "from", "2", "again", "Python"] and version.startswith("3.12")


def test_with_no_hub_it_is_validated_and_released_until_its_files_change(index, tmp_path):
    course = plain_course(tmp_path, {"requirements.txt": "greeter==1"})
    config = tmp_path / "config.py"
    config.write_text(f"{index.config}c.Catalog.repositories = ['{course}']")

    def command(*words):
        return finished(*words, "-f", config, "--state-dir", tmp_path / "state", "--json")[0]

    def used():
        return [row["image"] for row in command("images", "list")["images"] if row["here"]]

    assert command("validate", course, "--tutorial", "greetings", "--backend", "docker")["ok"]
    (built,) = used()
    (variant,) = command("images", "release", "greetings")["variants"]
    assert used() == [variant["image"]]
    command("images", "rollback", "greetings")
    assert used() == [built]
    command("images", "release", "greetings")
    course.commit({"requirements.txt": "greeter==2"})
    assert used() == [images.TUTORIAL]  # It is the base of a new build.
