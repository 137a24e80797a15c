# The hub. Build it from the top of the repository:
#
#     docker build -t ach-hub -f images/hub/Dockerfile .
#
# docs/operator.md says how to run it.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    ca-certificates coturn git git-lfs nodejs npm openssh-client procps python3-venv tini \
 && rm -rf /var/lib/apt/lists/*

COPY . /tmp/ach-hub
RUN python3 -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir /tmp/ach-hub \
 && rm -r /tmp/ach-hub

# NVIDIA_DRIVER_CAPABILITIES: with `--gpus all`, the hub gets NVML and not CUDA.
ENV PATH=/opt/venv/bin:${PATH} \
    LANG=C.UTF-8 \
    XDG_CACHE_HOME=/opt/cache \
    NVIDIA_DRIVER_CAPABILITIES=utility
RUN python -c "from ach_hub.hub.proxy import proxy_command; proxy_command()"

VOLUME /srv/ach-hub
ENTRYPOINT ["tini", "--", "ach-hub"]
CMD ["up", "--backend", "docker", "--state-dir", "/srv/ach-hub"]
