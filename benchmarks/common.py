import os
from pathlib import Path

import click
from nbgitpuller import GitPuller

COMMIT = "a776efdfc2fba159a0aecced3e7c0dfafaf81b8b"

upstream_option = click.option(
    "--upstream",
    envvar="ACH_UPSTREAM",
    required=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="A clone of NVIDIA/accelerated-computing-hub. Default: $ACH_UPSTREAM.",
)


def nbgitpuller(repository: Path, workspace: Path) -> None:
    """As its server extension calls it, with files in Git LFS left as pointers."""
    os.environ["GIT_LFS_SKIP_SMUDGE"] = "1"
    for _ in GitPuller(repository.as_uri(), str(workspace), branch="main").pull():
        pass
