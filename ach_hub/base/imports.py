"""Imports that cost more than they give."""

import sys


def skip_slow_extras() -> None:
    """Block slow optional imports in this process. Call it before Jupyter is imported.

    jsonschema takes these if they are installed, and the first spends seconds building grammars.
    They serve only to check the formats of IRIs and durations, and Jupyter's schemas have none.
    """
    for name in ("rfc3987_syntax", "isoduration"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
