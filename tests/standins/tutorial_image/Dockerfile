# Stands in for NVIDIA's tutorial images, with all that makes them awkward: an old Python, no
# jupyterhub or jupyter-server-proxy, sudo for everyone, a stale copy of the repository, a PATH
# that leads into it, every GPU by default, and an entrypoint that must not run.
ARG BASE
FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends git sudo \
 && echo 'ALL ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers
COPY python /opt/python
RUN [ -x /opt/python/bin/python ] || { apt-get install -y python3-venv && python3 -m venv /opt/python; }
RUN /opt/python/bin/python -m pip install --no-cache-dir jupyterlab==4.5.10 \
 && mkdir /accelerated-computing-hub && echo stale > /accelerated-computing-hub/from-the-image
ENV PATH=/accelerated-computing-hub/brev/wrappers:/opt/python/bin:/usr/local/cuda/bin:${PATH} \
    NVIDIA_VISIBLE_DEVICES=all
WORKDIR /accelerated-computing-hub/tutorials/gone/notebooks
ENTRYPOINT ["/bin/sh", "-c", "echo the entrypoint ran; exit 9"]
