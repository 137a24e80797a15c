"""JupyterHub spawners. `base` holds the steps of a start; a back end only carries them out."""
