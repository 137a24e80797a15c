"""An order for a validation, and a finished run of it."""

from ach_hub.catalog.model import Limits
from ach_hub.launch.model import Launch
from ach_hub.validation.model import Conditions, Order, Outcome, Reading, Run

LIMITS = Limits(ulimits={"stack": (1, 2)})
LAUNCH = Launch("t", "r", "t", "c" * 40, None, "i:1", LIMITS, {}, 1, False, None, False)
SIZE = Reading("parameters", "size", r"size=(\S+)")
RATE = Reading("metrics", "rate", r"^(\S+) GB/s$", required=True)
ORDER = Order(LAUNCH, ("a.ipynb",), 60, "ada", readings=(SIZE,))


def run(seconds, gpu="L4", size="1", error=None):
    outcome = Outcome("a.ipynb", seconds, error, found={"size": size})
    return Run(1, ORDER, 0, 1, conditions=Conditions("docker", gpus=(gpu,)), outcomes=(outcome,))
