"""A tiny course with exercises, for tests of keys and marks."""

from .repository import COMPOSE, compose, notebook

ROOT = "tutorials/vectors/notebooks"
SQUARES, PLAIN, CUBES = (f"{ROOT}/{name}.ipynb" for name in ("01_squares", "02_plain", "03_cubes"))
SECRET = "sum(squares) + 1000"
# The solution must not find the file that the untouched lesson writes.
SET_UP = "import os\nassert not os.path.exists('draft')\nnumbers = [*map(int, open('numbers.txt'))]"
TODO = ["# TODO\nsquares = ...", "# TODO\ntotal = ...", "# TODO\nlargest = open('draft', 'w')"]
SOLVED = ["squares = [n * n for n in numbers]", f"total = {SECRET}", "largest = max(numbers)"]


def solution_of(lesson):
    return lesson.replace(ROOT, f"{ROOT}/solutions").replace(".ipynb", "__SOLUTION.ipynb")


def squares(answers, before=(), after=()):
    """Its exercises are the cells 2, 4 and 6, if nothing comes before them."""
    shown = (f"print({name})" for name in ("squares", "total", "largest"))
    cells = (text for pair in zip(answers, shown, strict=True) for text in pair)
    return notebook("# Squares", SET_UP, *before, *cells, *after)


def cubes(answer, *before):
    return notebook("# Cubes", "side = 3", *before, answer, "print(volume)")


def course_with_exercises(**images):
    return {
        COMPOSE: compose(**images),
        f"{ROOT}/numbers.txt": "3\n4\n5\n",
        SQUARES: squares(TODO),
        solution_of(SQUARES): squares(SOLVED),
        PLAIN: notebook("# Plain", "1 + 1"),
        CUBES: cubes("# TODO\nvolume = ..."),
        solution_of(CUBES): cubes("volume = side**3"),
    }
