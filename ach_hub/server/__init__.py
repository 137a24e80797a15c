"""The Jupyter server extension: all that runs beside the learner.

It runs inside images that we don't build. It may import only what `runtime.py` brings
there, and must work on Python 3.10.
"""

from pathlib import Path
from typing import Any

BOOT = Path(__file__).with_name("boot.py")
JUPYTER_FILES = Path(__file__).with_name("jupyter")
WRAPPERS = Path(__file__).parent / "profilers" / "bin"


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .extension import AchExtension

    return [{"module": "ach_hub.server.extension", "app": AchExtension}]
