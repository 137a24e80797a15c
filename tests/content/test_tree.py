import git
import pytest

from ach_hub.base.errors import AchError
from ach_hub.content.tree import Tree

from ..rigs.repository import Repository


def test_an_object_that_a_clone_lacks_is_named_and_the_rest_can_be_read(tmp_path):
    repository = Repository(tmp_path / "clone", {"gone.md": "# Gone", "here.md": "# Here"})
    sha = repository.git("rev-parse", "HEAD:gone.md")
    (repository.path / ".git/objects" / sha[:2] / sha[2:]).unlink()
    with git.Repo(repository.path) as clone:
        tree = Tree(clone, "HEAD")
        with pytest.raises(AchError, match=f"lacks its Git object {sha[:12]}"):
            tree.read("gone.md")
        assert tree.read("here.md") == b"# Here"
