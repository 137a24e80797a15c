"""Reading upstream's catalog, and one with ten copies of each tutorial.

python -m benchmarks.catalog
"""

import sys
import time
import tracemalloc
from pathlib import Path

import click
import git

from ach_hub.catalog.reader import read_contents
from ach_hub.content.source import Source
from ach_hub.content.tree import Tree

from .common import upstream_option

COPIES, ROUNDS = 10, 3
SOURCE = Source("/upstream", "upstream")


def cost(tree: Tree) -> tuple[float, float]:
    """Seconds, and MiB at the peak."""
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        read_contents(tree, SOURCE)
        times.append(time.perf_counter() - began)
    tracemalloc.start()
    read_contents(tree, SOURCE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak / 2**20


@click.command()
@upstream_option
def main(upstream: Path) -> None:
    tree = Tree(git.Repo(upstream), "HEAD")
    once = cost(tree)
    tree.entries |= {
        path.replace("tutorials/", f"tutorials/copy{number}-", 1): entry
        for path, entry in tree.entries.items()
        for number in range(1, COPIES)
        if path.startswith("tutorials/")
    }
    ratios = []
    for unit, small, large in zip(("s", "MiB"), once, cost(tree), strict=True):
        ratios.append(large / small)
        click.echo(f"{small:.2f} {unit}, and {large:.2f} {unit}: {ratios[-1]:.1f} times")
    sys.exit(max(ratios) > COPIES)


if __name__ == "__main__":
    main()
