"""A pasted repository is fetched only from where the operator allows, with its own credentials.

Every host here is one that the test has started.
"""

import asyncio
import json
import random
import subprocess

import pytest
from traitlets import TraitError

from ach_hub.base.errors import AchError
from ach_hub.catalog import pasted as pasted_module
from ach_hub.catalog.catalog import Catalog
from ach_hub.content import confinement
from ach_hub.content.addresses import read_pasted
from ach_hub.content.revisions import revision_of

from ..rigs.git_host import GitHost, SshHost
from ..rigs.repository import Repository, add_submodule, course, notebook

FILES = {"01_start.ipynb": notebook("# Start")}
TOKEN = "glpat-0123456789abcdefghij"


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """An allowed host, a second one, and one that is not allowed. All serve the same folder."""
    folder = tmp_path_factory.mktemp("hosts")
    with GitHost(folder) as host, GitHost(folder) as second, GitHost(folder) as stranger:
        yield host, second, stranger


@pytest.fixture
def host(hosts, monkeypatch):
    monkeypatch.setenv("GIT_SSL_CAINFO", str(hosts[0].certificate))
    for each in hosts:
        each.requests.clear()
        each.storage = None
    yield hosts[0]
    assert hosts[2].requests == []


@pytest.fixture
def remote(host, tmp_path):
    return Repository(host.folder / tmp_path.name / "labs", FILES)


@pytest.fixture
def catalog(hosts, tmp_path):
    return Catalog(tmp_path / "mirrors", pasted_hosts=[each.name for each in hosts[:2]])


def paste(catalog, url, token=None, owner="ada"):
    pasted = catalog.pasted.add(owner, read_pasted(url), ())
    if token:
        catalog.pasted.source(pasted).access.set_token(token)
    if not pasted.is_located:
        catalog.pasted.locate(pasted)
    repository = catalog.repository(pasted.name)
    repository.update()
    return pasted.name, repository


def make_private(host, remote):
    host.tokens[str(remote.path.relative_to(host.folder))] = TOKEN


def given_out(repository):
    """What a learner gets, and what is lacking."""
    mirror = repository.mirror
    revision = revision_of(mirror, mirror.position().commit, "")
    with mirror.tree(revision.id) as tree:
        return {path: tree.read(path) for path in tree.entries}, revision.lacking


def with_lfs(remote, files):
    remote.git("lfs", "install", "--local")
    remote.commit({".gitattributes": "*.bin filter=lfs -text\n", **files})


def test_a_branch_with_slashes_is_told_from_the_folder(catalog, host, remote):
    remote.git("checkout", "-qb", "term/2")
    commit = remote.commit({"week 1/02_sums.ipynb": notebook("# Sums")})
    remote.git("checkout", "-q", "main")
    _, repository = paste(catalog, f"{host.url(remote)}/tree/term/2/week%201")
    (tutorial,) = repository.contents.tutorials
    assert (tutorial.commit, tutorial.root, tutorial.lessons[0].title) == (commit, "week 1", "Sums")
    with pytest.raises(AchError, match="no branch or tag 'autumn'. It has: main, term/2"):
        paste(catalog, f"{host.url(remote)}/tree/autumn")


def test_the_operators_credentials_and_settings_are_not_used(
    catalog, host, remote, tmp_path, monkeypatch
):
    make_private(host, remote)
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login operator password {TOKEN}\n")
    helper = f'"!echo username=operator; echo password={TOKEN} #"'
    (tmp_path / ".gitconfig").write_text(f"[credential]\nhelper = {helper}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / ".gitconfig"))
    assert subprocess.run(["git", "ls-remote", host.url(remote)]).returncode == 0
    host.requests.clear()
    assert paste(catalog, host.url(remote))[1].failure.needs == "token"
    assert {password for _, password in host.requests} == {""}


def test_a_token_is_in_one_file_and_in_no_argument_variable_or_error(
    catalog, host, remote, monkeypatch
):
    make_private(host, remote)
    started, popen = [], subprocess.Popen.__init__

    def recording(self, *arguments, **options):
        started.append(repr([arguments, options.get("env")]))
        popen(self, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", recording)
    failure = paste(catalog, host.url(remote), "expired-token")[1].failure
    assert failure.needs == "token" and "expired-token" not in str(failure)
    name, repository = paste(catalog, host.url(remote), f' "Bearer {TOKEN}"\n')
    assert repository.failure is None and started and TOKEN not in "".join(started)
    files = [x for x in catalog.pasted.folder.rglob("*") if x.is_file()]
    (file,) = [x for x in files if TOKEN.encode() in x.read_bytes()]
    assert (file.parent.name, file.stat().st_mode & 0o777) == (name, 0o600)


def test_a_redirect_is_followed_only_to_an_allowed_host_and_without_the_token(
    catalog, host, hosts, remote
):
    _, second, stranger = hosts
    host.moved |= {"old/near": second.url(remote), "old/far": stranger.url(remote)}
    assert paste(catalog, f"https://{host.name}/old/near", TOKEN)[1].contents.tutorials
    assert {password for _, password in second.requests} == {""}
    failure = paste(catalog, f"https://{host.name}/old/far")[1].failure
    assert f"may not fetch from {stranger.name}" in failure.message


def test_a_submodule_comes_only_from_an_allowed_host(catalog, host, hosts, remote):
    library = Repository(remote.path.with_name("library"), {"lib.py": "x = 1"})
    commit = library.git("rev-parse", "HEAD")
    make_private(host, remote), make_private(host, library)
    refused = (hosts[2].url(library), library.path, library.path.as_uri())
    for url in (*refused, "../library"):  # A mirror keeps what it has once been allowed to fetch.
        add_submodule(remote, url, "lib", commit)
        files, lacking = given_out(paste(catalog, host.url(remote), TOKEN)[1])
        assert lacking == ({"lib": "submodules"} if url in refused else {})
    assert files["lib/lib.py"] == b"x = 1"


def test_lfs_files_come_only_from_an_allowed_host(catalog, host, hosts, remote):
    _, second, stranger = hosts
    make_private(host, remote)
    with_lfs(remote, {"data.bin": "real"})
    for url in (stranger.url(remote), (remote.path / ".git").as_uri()):
        remote.commit({".lfsconfig": f"[lfs]\nurl = {url}\n"})
        assert [*given_out(paste(catalog, host.url(remote), TOKEN)[1])[1]] == ["data.bin"]
    for host.storage, lacks in ((stranger, ["data.bin"]), (second, [])):
        remote.commit({".lfsconfig": ""})
        files, lacking = given_out(paste(catalog, host.url(remote))[1])
        assert [*lacking] == lacks
    assert files["data.bin"] == b"real" and {password for _, password in second.requests} == {""}


@pytest.mark.slow
def test_a_repository_is_limited_in_size_and_time(host, remote, tmp_path, monkeypatch):
    catalog = Catalog(tmp_path / "mirrors", pasted_hosts=[host.name], pasted_size=0.001)
    noise = random.Random(0).randbytes(2**21)
    remote.commit({"noise": noise})
    _, repository = paste(catalog, host.url(remote))
    assert "c.Catalog.pasted_size" in repository.failure.message
    assert confinement.fetched_bytes(repository.mirror.path) == 0
    remote.commit({"noise": bytes(2**21)})  # It is small until it is unpacked.
    repository.update()
    assert "c.Catalog.pasted_size" in repository.failure.message
    remote.commit({"noise": None})  # Its history is too large, but not its newest commit.
    with_lfs(remote, {"data.bin": noise})
    repository.update()
    assert repository.failure is None and [*given_out(repository)[1]] == ["data.bin"]
    assert not any("stored" in path for path, _ in host.requests)
    mirror = repository.mirror
    host.gate.clear()
    with pytest.raises(AchError, match="took over 1 seconds"):
        mirror.remote("fetch", "--", mirror.source.url, remote.commit({"x": "y"}), timeout=1)
    host.gate.set()


def test_it_takes_no_config_of_the_hubs_tutorials_and_only_allowed_images(host, remote, tmp_path):
    overrides = {"vectors": {"gpus": 4}, "*": {"cpus": 3}}
    settings = {"pasted_hosts": [host.name], "overrides": overrides}
    remote.commit(
        course(image="nvcr.io/nvidia/pytorch:1", streamer="example.org/nsight-streamer-nsys")
    )

    def read(folder, **more):
        catalog = Catalog(tmp_path / "mirrors", **settings, **more)
        name, repository = paste(catalog, host.url(remote))
        assert catalog.tutorials() == []
        return asyncio.run(catalog.at(name, folder, repository.mirror.position()))

    assert read("waves").image == "nvcr.io/nvidia/pytorch:1"
    with pytest.raises(AchError, match="example.org/nsight-streamer-nsys.*pasted_images"):
        read("vectors")
    tutorial = read("vectors", pasted_images=["nvcr.io/*", "example.org/*"])
    assert (tutorial.gpus, tutorial.limits.cpus) == (1, 3)


def test_an_instructor_has_a_limited_number_and_unused_ones_go(catalog, host, monkeypatch):
    monkeypatch.setattr(pasted_module, "MAX_EACH", 2)
    store = catalog.pasted

    def add(name, *in_use, owner="ada"):
        return store.add(owner, read_pasted(f"https://{host.name}/a/{name}"), in_use).name

    one, two, others = add("one"), add("two"), add("one", owner="bo")
    assert add("one.git") == one != others
    three = add("three", two)
    assert {each.name for each in store.all()} == {two, three, others}
    with pytest.raises(AchError, match="Your classes use 2 repositories"):
        add("four", two, three)
    store.change(two, kept_until=0), store.change(three, kept_until=0)
    assert store.remove_unused(lambda: [two]) == [three] and not (store.folder / three).exists()


@pytest.mark.parametrize("entry", ["*", "https://git.uni.edu", "git.uni.edu/ada", ""])
def test_the_hosts_are_names(tmp_path, entry):
    with pytest.raises(TraitError, match="names like git.example.edu"):
        Catalog(tmp_path, pasted_hosts=[entry])


@pytest.mark.slow
def test_a_deploy_key_opens_a_repository_and_a_changed_host_key_is_refused(
    host, remote, tmp_path, monkeypatch
):
    with_lfs(remote, {"data.bin": "real"})
    with SshHost(tmp_path / "sshd") as sshd:
        link = json.dumps({"href": f"{host.url(remote)}/info/lfs"})
        (helper := sshd.folder / "git-lfs-authenticate").write_text(f"#!/bin/sh\necho '{link}'\n")
        helper.chmod(0o755)
        # The host would let the operator in.
        sshd.deploy_keys.write_text((sshd.folder / "host_key.pub").read_text())
        (own := tmp_path / "operator").write_text((sshd.folder / "host_key").read_text())
        own.chmod(0o600)
        monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -i {own}")
        catalog = Catalog(tmp_path / "the hub's 100%", pasted_hosts=[sshd.name, host.name])
        _, repository = paste(catalog, sshd.url(remote))
        access = repository.mirror.source.access
        assert (repository.failure.needs, access.host_key) == ("deploy_key", sshd.fingerprint)

        sshd.deploy_keys.write_text(access.public_key)
        repository.update()
        assert given_out(repository)[0]["data.bin"] == b"real"
        assert paste(catalog, sshd.url(remote), owner="bo")[1].failure.needs == "deploy_key"

        sshd.renew_host_key()
        repository.update()
        assert repository.failure.needs == "host_key" and repository.contents
        access.forget_host_key()
        repository.update()
        assert (repository.failure, access.host_key) == (None, sshd.fingerprint)
