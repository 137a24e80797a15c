import os

# Not a login shell: Debian's resets PATH, and so loses the image's Python and our profilers.
c.ServerApp.terminado_settings = {"shell_command": [os.environ.get("SHELL", "/bin/sh")]}

# What a learner installs is for their kernels, so Lab would not load an extension from there.
c.LabApp.extension_manager = "readonly"
