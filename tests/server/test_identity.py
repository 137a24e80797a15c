import subprocess

import pytest

from ach_hub.server.identity import introduce_to_git


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def author(home):
    command = ["git", "var", "GIT_AUTHOR_IDENT"]
    return subprocess.check_output(command, cwd=home, text=True).rsplit(" ", 2)[0]


@pytest.mark.parametrize(
    "user, expected",
    [
        ("ada", "ada <ada@ach-hub.invalid>"),
        ("ada@example.org", "ada@example.org <ada@example.org>"),
        ("--unset", "--unset <--unset@ach-hub.invalid>"),
    ],
)
def test_a_learner_commits_under_their_user_name(home, user, expected):
    introduce_to_git(user)
    assert author(home) == expected


@pytest.mark.parametrize("file", [".gitconfig", ".config/git/config"])
def test_a_name_of_their_own_stays(home, file):
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_text("[user]\nname = Ada Lovelace\n")
    for _ in range(2):
        introduce_to_git("ada")
        assert author(home) == "Ada Lovelace <ada@ach-hub.invalid>"


def test_broken_settings_are_left_as_they_are(home):
    (home / ".gitconfig").write_text("[user")
    introduce_to_git("ada")
    assert (home / ".gitconfig").read_text() == "[user"
