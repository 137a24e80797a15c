"""Imports that cost more than they give."""

import sys


def skip_slow_extras() -> None:
    """Block slow optional imports in this process. Call it before Jupyter is imported.

    jsonschema takes rfc3987_syntax if it is installed, which spends seconds building grammars. It
    serves only to check the format of IRIs, and Jupyter's schemas have none.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
