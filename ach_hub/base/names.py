"""Names for folders, volumes and containers, made from any text."""

import hashlib
import json
import re

PASTED = r"pasted-[0-9a-f]{12}"  # the name of a repository that an instructor has given the hub


def slug(*parts: str) -> str:
    """A name that a person can recognise, and that differs whenever `parts` do.

    Workspaces are found by it: a change here would orphan them.
    """
    return "-".join([*filter(None, (readable(part, 20) for part in parts)), digest(*parts)])


def readable(text: str, most: int) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower(), count=most)[:most].strip("-")


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def is_pasted(repository: str) -> bool:
    return bool(re.fullmatch(PASTED, repository))


def workspace_name(user: str, folder: str, repository: str, class_name: str = "") -> str:
    return slug(user, folder, repository, class_name)


def home_name(user: str, class_name: str = "") -> str:
    """Name a user's home. Each class has separate homes, as instructors can look into them."""
    return slug(user, class_name) if class_name else slug(user)
