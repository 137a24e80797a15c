"""Lets a lesson's own download succeed at once, if the hub has put that very file there already.

Kernels of any age run this file by its path, so it imports nothing of ours. As a program, it stands
before wget and curl.
"""

import functools
import os
import re
import shutil
import signal
import sys
import urllib.parse
from typing import Any, List  # noqa: UP035

COPY = re.compile(r".*/[0-9a-f]{64}/data")
# The options that name the file to write, and its folder.
OPTIONS = {
    "wget": (("O", "--output-document"), ("P", "--directory-prefix")),
    "curl": (("o", "--output"), ("", "--output-dir")),
}


def is_there(url: object, path: Any) -> bool:
    is_declared = url in os.environ.get("ACH_DATA_URLS", "").split()
    is_path = isinstance(path, (str, os.PathLike))
    return is_declared and is_path and bool(COPY.fullmatch(os.path.realpath(path)))


def enter_kernel() -> None:
    import http.client
    import urllib.request

    fetch = urllib.request.urlretrieve

    @functools.wraps(fetch)
    def urlretrieve(url: str, filename: Any = None, *arguments: Any, **options: Any) -> Any:
        if is_there(url, filename):
            return filename, http.client.HTTPMessage()
        return fetch(url, filename, *arguments, **options)

    urllib.request.urlretrieve = urlretrieve


def destination(program: str, url: str, arguments: List[str]) -> str:  # noqa: UP006
    """The file that the command would write, or "" for its standard output."""
    file, folder = (_value(arguments, *option) for option in OPTIONS[program])
    is_by_name = program == "wget" or any(
        re.match(r"-[a-zA-Z]*O$|--remote-name$", x) for x in arguments
    )
    if not file and is_by_name:
        file = urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2])
    return os.path.join(folder, file) if file else ""


def _value(arguments: List[str], short: str, long: str) -> str:  # noqa: UP006
    pattern = long + "(?:=|$)" + ("|-[a-zA-Z]*?" + short if short else "")
    for number, argument in enumerate(arguments):
        match = re.match(pattern, argument)
        if match:
            return argument[match.end() :] or "".join(arguments[number + 1 : number + 2])
    return ""


def run(program: str, own_folder: str, arguments: List[str]) -> None:  # noqa: UP006
    urls = [each for each in arguments if "://" in each]
    paths = [destination(program, url, arguments) for url in urls]
    if urls and all(map(is_there, urls, paths)):
        print(", ".join(paths), "is here already, from the hub.", file=sys.stderr)
        return
    others = os.pathsep.join(each for each in os.get_exec_path() if each != own_folder)
    real = shutil.which(program, path=others)
    if not real:
        print(program + ": command not found", file=sys.stderr)
        sys.exit(127)
    for name in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them.
        signal.signal(name, signal.SIG_DFL)
    os.execv(real, [real, *arguments])


if __name__ == "__main__":
    run(sys.argv[1], sys.argv[2], sys.argv[3:])
