"""The time that a term goes by: releases, deadlines, hand-ins and preparations.

Call it as `clock.now()`, so that a test can move the term by replacing this one function.
"""

import time


def now() -> float:
    return time.time()
