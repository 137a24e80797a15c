"""The JupyterHub service that learners' servers ask for content and streamers."""
