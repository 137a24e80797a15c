"""Draws the result of `start`.

python -m benchmarks.start --json | python -m benchmarks.chart > docs/images/start.svg
"""

import json
import sys

from .start import TARGETS

LEFT, WIDTH, ROW = 110, 440, 30


def row(number: int, key: str, result: dict) -> str:
    names = ("ach-hub", "tuned peer" if key.startswith("tuned_") else "peer")
    ours, peer = (result["figures"][name][key.removeprefix("tuned_")] for name in names)
    top, unit = 40 + number * ROW, "MiB" if key in ("memory", "disk") else "s"
    target = LEFT + WIDTH * TARGETS[key]
    return f"""
<text x="{LEFT - 10}" y="{top + 14}" text-anchor="end">{key}</text>
<rect x="{LEFT}" y="{top}" width="{WIDTH}" height="20" fill="#d5d9dd"/>
<rect x="{LEFT}" y="{top}" width="{WIDTH * ours / peer:.0f}" height="20" fill="#2c7bb6"/>
<path d="M{target:.0f} {top - 3}v26" stroke="black" stroke-width="2"/>
<text x="{LEFT + WIDTH + 10}" y="{top + 14}">{ours:.3g} of {peer:.3g} {unit}</text>"""


if __name__ == "__main__":
    result = json.load(sys.stdin)
    rows = "".join(row(number, key, result) for number, key in enumerate(TARGETS))
    size = f'width="{LEFT + WIDTH + 140}" height="{50 + len(TARGETS) * ROW}"'
    print(f"""<svg xmlns="http://www.w3.org/2000/svg" {size}
 font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="{LEFT}" y="22">ach-hub (blue) as a share of the peer (grey). The line is the target.</text>
{rows}
</svg>""")
