"""Sets a JupyterHub up for ach-hub, and runs one."""
