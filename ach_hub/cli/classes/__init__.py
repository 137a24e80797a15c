"""`ach-hub class`: each command is a call or two to the API."""

from . import content, learners, lifecycle  # Importing each adds its commands to the group.
from .shared import classes

__all__ = ["classes", "content", "learners", "lifecycle"]
