"""What operators say about the checking of exercises."""

from traitlets import Bool, Integer
from traitlets.config import Configurable


class Exercises(Configurable):
    enabled = Bool(
        True,
        help="""Make keys for classes in the background, and check learners' answers against them.
        `ach-hub mark` works either way.""",
    ).tag(config=True)

    cell_timeout = Integer(
        300, min=1, max=86400, help="Seconds for one cell, when a key is made or a notebook marked."
    ).tag(config=True)
