"""`ach-hub class`: each command is a call or two to the API."""

# Importing each adds its commands to the group.
from . import content, learners, lifecycle, marks, term
from .shared import classes

__all__ = ["classes", "content", "learners", "lifecycle", "marks", "term"]
