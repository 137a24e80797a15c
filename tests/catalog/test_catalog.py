import asyncio
import socket
from urllib.parse import quote

import pytest

from ach_hub.base.errors import AchError
from ach_hub.catalog.catalog import Catalog

from ..rigs.git_server import serving
from ..rigs.repository import SECOND, Repository, course


@pytest.fixture
def load(tmp_path):
    def load(*repositories, **settings):
        entries = [each if isinstance(each, dict) else str(each) for each in repositories]
        catalog = Catalog(tmp_path / "mirrors", repositories=entries, **settings)
        asyncio.run(catalog.refresh())
        return catalog

    return load


def names(catalog):
    return [tutorial.name for tutorial in catalog.tutorials()]


def test_only_shared_names_are_qualified(load, repository, tmp_path):
    other = Repository(tmp_path / "other", course())
    catalog = load(repository, other, "sample", hidden=["other/waves"])
    assert names(catalog) == ["courses/vectors", "waves", "other/vectors", "array-computing"]


def test_repositories_need_distinct_names(load, repository):
    with pytest.raises(AchError, match="Give each a name"):
        load(repository, {"url": str(repository), "ref": "main"})


def test_overrides_go_from_general_to_particular(load, repository):
    overrides = {
        "*": {"memory": "2G", "gpus": 0},
        "vectors": {"image": "r:5000/mine", "tag": "v2", "gpus": 2, "streamers": {"nsys": "s:1"}},
        "courses/vectors": {"cpus": 1.5},
        "vector": {},
    }
    catalog = load(repository, overrides=overrides)
    vectors, waves = catalog.tutorials()
    assert (vectors.image, vectors.gpus, waves.gpus) == ("r:5000/mine:v2", 2, 0)
    assert (vectors.limits.memory, vectors.limits.cpus) == (2**31, 1.5)
    assert (vectors.limits.shm_size, vectors.streamers["nsys"].image) == (2**28, "s:1")
    (problem,) = catalog.problems()
    assert "'vector', which is no tutorial" in problem


@pytest.mark.parametrize(
    "override",
    [
        {"gpu": 1},
        {"gpus": -1},
        {"memory": "x"},
        {"tag": "a b"},
        {"memory": 16},
        {"ulimits": {"nofile": 1}},
    ],
)
def test_a_wrong_override_is_named(load, repository, override):
    with pytest.raises(AchError, match=rf"overrides\['vectors'\].*{min(override)}"):
        load(repository, overrides={"vectors": override})


def test_new_commits_appear_and_the_last_good_copy_stays(load, repository, tmp_path):
    catalog = load(repository)
    commit = repository.commit({SECOND: None})
    asyncio.run(catalog.refresh())
    assert catalog.tutorials()[0].commit == commit

    repository.path.rename(tmp_path / "gone")
    restarted = load(repository)
    assert restarted.tutorials()[0].commit == commit
    assert restarted.by_name["courses"].is_stale
    assert "Can't fetch" in restarted.problems()[0]


@pytest.mark.parametrize("ref", [None, "main", "v1", "short"])
def test_a_copy_that_lacks_an_old_file_still_serves(load, repository, ref):
    repository.commit({"huge": "left out of the copy"})
    blob = repository.git("rev-parse", "HEAD:huge")
    commit = repository.commit({"huge": None})
    repository.git("tag", "-am", "First", "v1")
    (repository.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    catalog = load({"url": str(repository), "ref": commit[:8] if ref == "short" else ref})
    assert (catalog.tutorials()[0].commit, catalog.problems()) == (commit, [])
    newer = repository.commit({SECOND: None})
    asyncio.run(catalog.refresh())
    assert catalog.tutorials()[0].commit == (newer if ref in (None, "main") else commit)


def test_the_real_repository_can_be_mirrored(load, upstream):
    assert len(names(load({"url": str(upstream), "ref": "a776efdf"}))) == 7


def test_an_unreachable_repository_leaves_the_others(load, repository, tmp_path):
    assert names(load(tmp_path / "nowhere", repository)) == ["vectors", "waves"]


def test_a_remote_that_hangs_is_not_waited_for(load, repository, tmp_path):
    with serving(tmp_path, "u", "p") as address:
        url = f"http://u:p@{address}/courses"
        load(url)
    with socket.create_server(("127.0.0.1", int(address.partition(":")[2]))):
        catalog = load(url, fetch_patience=0.2)
        assert names(catalog) == ["vectors", "waves"]
        assert catalog.by_name["courses"].is_stale


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("in_url", [True, False])
def test_credentials_work_and_go_nowhere(load, repository, tmp_path, caplog, in_url, right):
    caplog.set_level("DEBUG")
    token = "s3cret/$x@'\\n"
    with serving(tmp_path, "ada", token if right else "other") as address:
        if in_url:
            catalog = load(f"http://ada:{quote(token, safe='')}@{address}/courses")
        else:
            catalog = load({"url": f"http://{address}/courses", "username": "ada", "token": token})
    assert bool(catalog.tutorials()) == right
    assert right or "token" in catalog.problems()[0]
    assert "s3cret" not in caplog.text + str(catalog.problems()) + str(catalog.tutorials())
    files = (file for file in (tmp_path / "mirrors").rglob("*") if file.is_file())
    assert not any(b"s3cret" in file.read_bytes() for file in files)


def test_upstreams_known_needs_are_defaults(tmp_path):
    files = {name.replace("waves", "cuda-tile"): text for name, text in course().items()}
    repository = Repository(tmp_path / "known", files)

    def needs(overrides):
        catalog = Catalog(tmp_path / "m", repositories=[str(repository)], overrides=overrides)
        asyncio.run(catalog.refresh())
        return [str(tutorial.need()) for tutorial in catalog.tutorials()]

    assert needs({}) == ["1 GPU with at least compute capability 10.0", "1 GPU"]
    changed = needs({"*": {"compute_capability": 0, "gpu_memory": "40g"}})
    assert changed == ["1 GPU with at least 40 GiB of memory"] * 2
