"""python -m ach_hub"""

from .cli import main

main(prog_name="ach-hub")
