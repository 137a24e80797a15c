"""Codes and passwords that can be read from the back of a room."""

import re
import secrets

ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # nothing that looks like something else


def new_code(groups: int = 2) -> str:
    """Make a random class code such as K7M2-9QXD, which holds 39 bits."""
    return tidy_code("".join(secrets.choice(ALPHABET) for _ in range(4 * groups)))


def tidy_code(typed: str) -> str:
    letters = re.sub(r"[\W_]", "", typed[:100]).upper()
    return "-".join(letters[start : start + 4] for start in range(0, len(letters), 4))


def new_password() -> str:
    return new_code(groups=3).replace("-", "").lower()
