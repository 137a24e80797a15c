# Lessons import modules from beside their notebook, even after they change directory.
__import__("sys").path.insert(0, __import__("os").getcwd())


def _put_our_profilers_first():
    """Put our profilers first on PATH again. Others would not wait for their turn."""
    import os

    server = os.path.dirname(os.path.dirname(__file__))
    folders = [os.path.join(server, "profilers", "bin"), *os.get_exec_path()]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(folders))


_put_our_profilers_first()
del _put_our_profilers_first
