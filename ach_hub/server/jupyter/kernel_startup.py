# Lessons import modules from beside their notebook, even after they change directory.
__import__("sys").path.insert(0, __import__("os").getcwd())
