"""Real Git repositories in the shape of NVIDIA's, with content of our own."""

import json
import subprocess

LESSON = "tutorials/vectors/notebooks/basics/01__adding.ipynb"
SOLUTION = "tutorials/vectors/notebooks/basics/solutions/01__adding__SOLUTION.ipynb"
SECOND = "tutorials/vectors/notebooks/advanced/10__scaling.ipynb"
SLIDES = "tutorials/vectors/slides/day one.pdf"
COMPOSE = "tutorials/vectors/brev/docker-compose.yml"
LIBRARY = "tutorials/vectors/library"


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 or not check, result.stderr
    return result.stdout.strip()


def cell(text, id=None):
    """Text that starts like a heading or a table is Markdown, and the rest is code."""
    made = {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}
    if not text.startswith(("# ", "## ", "|")) or text.startswith("# TODO"):
        made |= {"cell_type": "code", "execution_count": None, "outputs": []}
    return made | ({"id": id} if id else {})


def notebook(*cells):
    cells = [cell(each) if isinstance(each, str) else each for each in cells]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    minor = 5 if cells and all("id" in each for each in cells) else 4
    document = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    return json.dumps(document | {"nbformat_minor": minor}, indent=1)


def syllabus(title, *links):
    return notebook(
        f"## {title}\n\n| Topic |\n|---|\n" + "".join(f"| [x]({to}) |\n" for to in links)
    )


def compose(image="example.invalid/vectors-tutorial:latest", streamer=None):
    streamer = streamer or "example.invalid/nsight-streamer-nsys:1"
    return f"""
x-config:
  image: &image {image}
  power: &power
    privileged: true
    shm_size: ${{SHM:-256m}}
    ulimits: {{memlock: -1, stack: 67108864}}
    deploy: {{resources: {{reservations: {{devices: [{{driver: nvidia, count: all}}]}}}}}}
  mounts: &mounts
    volumes: [/var/run/docker.sock:/var/run/docker.sock]
    user: root
services:
  base: {{<<: [*power, *mounts], image: *image}}
  jupyter: {{<<: [*power, *mounts], image: *image, ports: ["8888:8888"]}}
  profiler:
    <<: [*power, *mounts]
    image: {streamer}
    environment: {{HTTP_PORT: "8081"}}
"""


def adding(fix="print(20 + 22)"):
    return notebook("# Adding `vectors`", "# TODO: your answer", fix)


def course(**images):
    return {
        "README.md": "# Courses\n",
        "brev/wrappers/nsys": "#!/bin/sh\nexit 127\n",
        "docs/guide.md": "Not for learners.\n",
        COMPOSE: compose(**images),
        "tutorials/vectors/README.md": "# Vectors & <em>More</em>\n\nAll about vectors.\n",
        LESSON: adding(),
        SOLUTION: notebook("# Adding, solved"),
        SECOND: notebook("# Scaling", "2 * 2"),
        SLIDES: "%PDF-1.4 slides",
        "tutorials/vectors/notebooks/syllabi/short__1_hour.ipynb": syllabus(
            "Short - 1 Hour", "../basics/01__adding.ipynb"
        ),
        "tutorials/vectors/notebooks/syllabi/backwards.ipynb": syllabus(
            "Back & `Forth`", "../advanced/10__scaling.ipynb", "../basics/01__adding.ipynb"
        ),
        "tutorials/waves/brev/docker-compose.yml": (
            f"services: {{jupyter: {{image: '{images.get('image', 'waves:1')}'}}}}"
        ),
        "tutorials/waves/notebooks/01_sine.ipynb": notebook("# Sine"),
    }


class Repository:
    def __init__(self, path, files=None):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        if files:
            self.commit(files)

    def __str__(self):
        return str(self.path)

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files):
        """None deletes a file."""
        for name, content in sorted(files.items(), key=lambda item: item[1] is not None):
            file = self.path / name
            if content is None:
                self.git("--literal-pathspecs", "rm", "-qf", "--", name)
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-Af")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")


def add_submodule(repository, url, path, commit):
    (repository.path / ".gitmodules").write_text(f'[submodule "a.b"]\npath = {path}\nurl = {url}\n')
    repository.git("add", ".gitmodules")
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repository.git("commit", "-qm", "Submodule")
    return repository.git("rev-parse", "HEAD")
