import asyncio
import io
import os
import tarfile
import zipfile
from dataclasses import replace
from functools import partial

import pytest
from yarl import URL

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.catalog.data import read_data
from ach_hub.classroom.data_sets import DataSets, key_of
from ach_hub.content.downloads import Reach, is_public
from ach_hub.launch.host import Host
from tests.rigs.downloads import Site, tarball
from tests.rigs.hub import make_certificate
from tests.rigs.tutorials import WAVES


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def data_sets(site, tmp_path):
    return lambda **settings: DataSets(
        Host(State(folder=str(tmp_path / "state"))), **{"allowed_hosts": [site.host]} | settings
    )


def declaring(*entries):
    return replace(WAVES, data=read_data(entries))


def ensure(data_sets, tutorial, retry=False):
    if retry:
        return " ".join(asyncio.run(data_sets.prepare(tutorial, partial(asyncio.sleep, 0))))
    asyncio.run(data_sets.ensure(tutorial, print))
    return " ".join(data_sets.failures(tutorial))


def copy_of(data_sets, tutorial):
    (copy,) = data_sets.available(tutorial).values()
    return data_sets.store.path / copy["key"] / "data"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_many_at_once_fetch_it_once_even_for_another_course(site, data_sets):
    tutorial = declaring(site.offer("a.csv", b"1,2", "a.csv"))

    async def crowd():
        return await asyncio.gather(*(data_sets().ensure(tutorial, print) for _ in range(4)))

    asyncio.run(crowd())
    other = replace(declaring(site.offer("same.csv", b"1,2", "b.csv")), folder="other")
    assert ensure(data_sets(), other) == "" and site.asked == ["/a.csv"]
    copy = copy_of(data_sets(), other)
    assert copy.read_bytes() == b"1,2" and not copy.stat().st_mode & 0o222


@pytest.mark.parametrize(("name", "pack"), [("a.tgz", tarball), ("a.zip", zipped)])
def test_an_archive_is_unpacked(site, data_sets, name, pack):
    tutorial = declaring(site.offer(name, pack({"./set/1.txt": b"one"}), "images"))
    assert ensure(sets := data_sets(), tutorial) == ""
    assert (copy_of(sets, tutorial) / "set/1.txt").read_text() == "one"
    sent = b"".join(sets.store.as_tar(key_of(tutorial.data[0]), "k"))
    with tarfile.open(fileobj=io.BytesIO(sent)) as tar:
        assert tar.getnames() == ["k", "k/data", "k/data/set", "k/data/set/1.txt"]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (tarball({"../beside": b"x"}), "which is unsafe"),
        (zipped({"..\\beside": b"x"}), "which is unsafe"),
        (tarball({"link": b""}, type=tarfile.SYMTYPE, linkname=".."), "no plain file"),
        (tarball({"n" * 70_000: b""}), "no plain file"),
        (zipped({"zeros": bytes(3 * 2**20)}), "c.DataSets.max_size"),
        (bytes(3 * 2**20), "c.DataSets.max_size"),
        (b"<html>Please log in</html>", "can't be unpacked"),
        (tarball({"cut": os.urandom(5000)})[:3000], "can't be unpacked"),
    ],
    ids=["up", "up in a zip", "link", "long name", "swells", "large", "a page", "cut short"],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(site, data_sets, content, said):
    tutorial = declaring(site.offer("a.zip", content, "images"))
    assert said in ensure(sets := data_sets(max_size=0.002), tutorial)
    assert sets.available(tutorial) == {} and os.listdir(sets.store.path) == ["notes"]


def test_a_failure_leaves_the_last_good_copy_and_is_not_repeated_at_each_start(site, data_sets):
    sets, first = data_sets(), declaring(site.offer("a", b"first", "a"))
    ensure(sets, first)
    second = declaring(site.offer("a", b"second", "a"))
    site.files["/a"] = b"something else"
    for _ in range(2):
        said = ensure(sets, second)
        assert "not the declared one" in said and "last good copy is used" in said
    assert len(site.asked) == 2 and copy_of(sets, second).read_text() == "first"
    site.files["/a"] = b"second"
    assert ensure(sets, second, retry=True) == "" and copy_of(sets, second).read_text() == "second"


def test_a_copy_that_root_has_overwritten_is_fetched_again(site, data_sets):
    ensure(sets := data_sets(), tutorial := declaring(site.offer("a", b"right", "a")))
    (copy := copy_of(sets, tutorial)).chmod(0o644)
    copy.write_text("")
    assert ensure(sets, tutorial) == "" and copy.read_text() == "right"


def test_all_data_sets_together_have_a_limit(site, data_sets):
    tutorial = declaring(*(site.offer(x, x.encode() * 700_000, x) for x in "ab"))
    assert "c.DataSets.max_total" in ensure(sets := data_sets(max_total=0.001), tutorial)
    assert [*sets.available(tutorial)] == ["a"]


def test_data_that_nothing_names_is_removed_after_a_while(site, data_sets):
    kept, dropped = (declaring(site.offer(f"{x}.tgz", tarball({x: b"1"}), x)) for x in "ab")
    ensure(data_sets(), kept), ensure(data_sets(), dropped)
    asyncio.run(data_sets().remove_unnamed([kept]))
    assert len(data_sets().store.keys()) == 2
    asyncio.run(data_sets(keep_days=0).remove_unnamed([kept]))
    assert data_sets().store.keys() == [key_of(kept.data[0])]


def test_a_host_that_is_not_allowed_is_never_asked_even_after_a_redirect(
    site, data_sets, tmp_path, monkeypatch
):
    certificate = (tmp_path / "certificate", tmp_path / "key")
    make_certificate(*certificate)
    with Site() as plain, Site(certificate) as secure:
        for other, said in ((plain, "without https"), (secure, "not on the public internet")):
            entry = other.offer("a", b"1", "a")
            assert said in ensure(data_sets(), declaring(entry))
            site.files["/moved"] = entry["url"]
            moved = declaring(entry | {"url": f"{site.url}/moved"})
            assert said in ensure(data_sets(), moved, retry=True) and other.asked == []
        allowing = data_sets(allowed_hosts=[site.host, secure.host])
        assert "doesn't trust the certificate" in ensure(allowing, moved, retry=True)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert ensure(allowing, moved, retry=True) == ""


def test_only_addresses_on_the_internet_are_public():
    private = ["127.0.0.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1"]
    private += ["fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::"]
    assert [*filter(is_public, private)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))


def test_a_git_host_may_be_private_but_only_by_https_and_on_its_own_port():
    reach = Reach(by_https=["*.example.edu"])
    reach.check_addresses(URL("https://git.example.edu/a"), ["10.0.0.1"])
    for url in ("https://git.example.edu:8443/a", "https://example.org/a", "http://a.example.edu/"):
        with pytest.raises(AchError, match="not on the public internet"):
            reach.check_addresses(URL(url), ["93.184.216.34", "10.0.0.1"])
