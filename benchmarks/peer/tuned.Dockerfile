# The peer's image, as an operator who has profiled its start would leave it.
ARG BASE
FROM ${BASE}
USER 0
# jsonschema imports this checker if it is there, which takes seconds.
RUN pip uninstall -y rfc3987-syntax \
 && jupyter server extension disable --sys-prefix jupyter_lsp \
 && jupyter server extension disable --sys-prefix notebook_shim \
 && for each in apputils-extension:announcements extensionmanager-extension lsp-extension; do \
      jupyter labextension disable --level=sys_prefix "@jupyterlab/$each" || exit; done \
 && echo 'c.LabApp.extension_manager = "readonly"' >/opt/venv/etc/jupyter/jupyter_server_config.py \
 && python -m compileall -q /opt/venv /usr/lib/python3*
USER 1000
