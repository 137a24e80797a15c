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


def _keep_to_our_share_of_the_gpu():
    """Have the limits on GPU memory follow the learner's allowance, from cell to cell."""
    import os
    import sys

    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if shell and "ACH_GPU_LIMITS" in os.environ and sys.version_info >= (3, 10):
        root = __file__.rsplit("/", 4)[0]  # Python 3.6 must be able to read this file.
        sys.path.insert(0, root)
        try:
            from ach_hub.server.gpu_memory.cells import enter_kernel
        finally:
            sys.path.remove(root)
        enter_kernel(shell)


_keep_to_our_share_of_the_gpu()
del _keep_to_our_share_of_the_gpu


def _skip_downloads_of_what_is_here():
    """A lesson may download a file that the hub has put there already, read-only."""
    import os

    if "ACH_DATA_URLS" in os.environ:
        file = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data_sets", "downloads.py")
        names = {"__name__": "ach_hub_downloads"}
        with open(file, "rb") as source:
            exec(compile(source.read(), file, "exec"), names)
        names["enter_kernel"]()


_skip_downloads_of_what_is_here()
del _skip_downloads_of_what_is_here
