"""Addresses as people paste them, and the hosts that they may name."""

import base64

import pytest

from ach_hub.base.errors import AchError
from ach_hub.content.access import Access
from ach_hub.content.addresses import check_host, read_pasted

COURSE = "https://github.com/ada/course"
TOKEN = "github_pat_0123456789abcdefghij"


@pytest.mark.parametrize(
    ("pasted", "url", "place"),
    [
        (COURSE, COURSE, ""),
        (f"  {COURSE}/\r\n", COURSE, ""),
        (f"\ufeff<{COURSE}>\u200b\xa0", COURSE, ""),
        (f"“{COURSE}”", COURSE, ""),
        (f"{COURSE}.git", f"{COURSE}.git", ""),
        (f"$ git clone {COURSE}.git mine", f"{COURSE}.git", ""),
        ("github.com/ada/course", COURSE, ""),
        ("http://www.GitHub.com/ada/course", COURSE, ""),
        ("HTTPS://GITHUB.COM:443/ada/course", COURSE, ""),
        (f"{COURSE}?tab=readme-ov-file#week-1", COURSE, ""),
        (f"{COURSE}/issues/3", COURSE, ""),
        (f"{COURSE}/tree/main", COURSE, "main"),
        (f"{COURSE}/tree/term/2/My%20Labs/", COURSE, "term/2/My Labs"),
        (f"{COURSE}/tree/main/My Labs", COURSE, "main/My Labs"),
        (f"{COURSE}/blob/main/labs/one.ipynb", COURSE, "main/labs"),
        ("https://github.com/tree/src/tree/main", "https://github.com/tree/src", "main"),
        (
            "gitlab.com/a/src/c/-/tree/v1/labs?ref_type=tags",
            "https://gitlab.com/a/src/c",
            "v1/labs",
        ),
        ("https://codeberg.org/a/b/src/branch/main/x", "https://codeberg.org/a/b", "main/x"),
        ("https://ada@bitbucket.org/a/b/src/main/README.md", "https://bitbucket.org/a/b", "main"),
        ("https://ada-lovelace-of-london@bitbucket.org/a/b", "https://bitbucket.org/a/b", ""),
        ("https://git.uni.edu:8443/a/b/tree/main/x", "https://git.uni.edu:8443/a/b", "main/x"),
        ("https://git.uni.edu/my labs.git", "https://git.uni.edu/my%20labs.git", ""),
        ("git@GitHub.com:ada/course.git ", "git@github.com:ada/course.git", ""),
        ("ssh://git@git.uni.edu:2222/a/b.git", "ssh://git@git.uni.edu:2222/a/b.git", ""),
    ],
)
def test_an_address_is_read_as_people_paste_it(pasted, url, place):
    address = read_pasted(pasted)
    assert (address.url, address.place, address.token) == (url, place, "")
    assert read_pasted(address.url).identity == address.identity


@pytest.mark.parametrize("login", [TOKEN, f"{TOKEN}:", f"ada:{TOKEN}"])
def test_a_token_in_the_address_is_taken_out(login):
    address = read_pasted(f"https://{login}@github.com/ada/course")
    assert (address.url, address.token) == (COURSE, login.rstrip(":"))
    assert TOKEN not in repr(address)


@pytest.mark.parametrize(
    "pasted",
    [
        *("/srv/course", "./course", "../course", "~/course", "sample", "C:\\course", TOKEN),
        *("file:///srv/course", "file://localhost/srv/course", "ext::course", "fd::0"),
        *("http://git.uni.edu/a/b", "git://github.com/a/b", f"ftp://a:{TOKEN}@github.com/a/b"),
        *("https://github.com", "https://github.com/ada", "https://git.uni.edu/a/%2e%2e/b"),
        *("git@github.com:-x", "-x@github.com:a/b", "git@github.com:a b", f"{COURSE}/tree/x/../y"),
        *(f"{TOKEN}@github.com:a/b", f"ssh://{TOKEN}@github.com/a/b"),
    ],
)
def test_anything_else_is_refused_and_not_repeated(pasted):
    with pytest.raises(AchError, match="like https://github.com/OWNER/NAME") as refusal:
        read_pasted(pasted)
    assert refusal.value.status == 400 and TOKEN not in str(refusal.value)


@pytest.mark.parametrize(
    ("pasted", "is_allowed"),
    [
        (COURSE, True),
        ("git@github.com:a/b", True),
        ("https://git.cs.uni.edu/a/b", True),
        ("ssh://git@forge.org:2222/a/b", True),
        ("https://forge.org/a/b", False),
        ("https://github.com:8443/a/b", False),
        ("https://git.uni.edu:22/a/b", False),
        ("https://notuni.edu/a/b", False),
        ("https://github.com.example.org/a/b", False),
        ("https://github.com@example.org/a/b", False),
        ("https://media.githubusercontent.com/a/b", False),  # Only LFS files come from there.
    ],
)
def test_a_host_is_allowed_by_its_whole_name_and_its_port(pasted, is_allowed):
    address, allowed = read_pasted(pasted), ["github.com", "*.uni.edu", "forge.org:2222"]
    try:
        check_host(allowed, address.scheme, address.host, address.port)
    except AchError as refusal:
        assert not is_allowed and "c.Catalog.pasted_hosts" in refusal.message
    else:
        assert is_allowed


@pytest.mark.parametrize(
    ("host", "store"),
    [
        ("github.com", "lfs.github.com"),  # It names this one to those who come by ssh.
        ("github.com", "github-cloud.githubusercontent.com"),
        ("bitbucket.org", "api.media.atlassian.com"),
    ],
)
def test_a_hosts_lfs_store_is_allowed_with_that_host_only(host, store):
    check_host([host], "https", store, 443, storage_too=True)
    with pytest.raises(AchError, match="may not fetch"):
        check_host(["gitlab.com"], "https", store, 443, storage_too=True)


@pytest.mark.parametrize(
    ("host", "typed", "sent"),
    [
        ("github.com", "abc", "x-access-token:abc"),
        ("gitlab.com", "gitlab+deploy-token-7:abc", "gitlab+deploy-token-7:abc"),
        ("bitbucket.org", "ATCTabc", "x-token-auth:ATCTabc"),
        ("bitbucket.org", "ATATabc", "x-bitbucket-api-token-auth:ATATabc"),
    ],
)
def test_a_token_goes_with_the_name_that_its_host_wants(tmp_path, host, typed, sent):
    access = Access(tmp_path, f"https://{host}")
    access.set_token(typed)
    assert access.header() == {"Authorization": f"Basic {base64.b64encode(sent.encode()).decode()}"}
