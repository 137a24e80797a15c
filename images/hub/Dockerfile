# The hub, for one machine or for Kubernetes. Build it from the top of the repository:
#
#     docker build -t ach-hub -f images/hub/Dockerfile .
#
# docs/deployment.md and docs/kubernetes.md say how to run it.
ARG BASE=debian:bookworm-slim
ARG DOCKER_CLI=docker:cli

FROM ${DOCKER_CLI} AS docker-cli

FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    ca-certificates caddy coturn git git-lfs nodejs npm openssh-client procps python3-venv tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home hub

# For `ach-hub images release`.
COPY --from=docker-cli /usr/local/ /usr/local/

# Dependencies first, so that a change to the code rebuilds quickly. Zero to JupyterHub needs pycurl,
# and `doctor --prove` needs aiortc.
COPY pyproject.toml /tmp/
RUN python3 -m venv /opt/venv \
 && python3 -c "import tomllib; p = tomllib.load(open('/tmp/pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['kubernetes'], sep='\n')" >/tmp/requirements.txt \
 && /opt/venv/bin/pip install --no-cache-dir -r /tmp/requirements.txt aiortc oauthenticator pycurl \
    "jupyterhub-ltiauthenticator<1.7" \
 && rm /tmp/pyproject.toml /tmp/requirements.txt

# NVIDIA_DRIVER_CAPABILITIES: given the GPUs, the hub gets NVML and not CUDA.
ENV PATH=/opt/venv/bin:${PATH} \
    LANG=C.UTF-8 \
    ACH_STATE_DIR=/srv/ach-hub \
    NVIDIA_DRIVER_CAPABILITIES=utility

COPY . /tmp/ach-hub
RUN pip install --no-cache-dir --no-deps /tmp/ach-hub \
 && rm -r /tmp/ach-hub \
 && XDG_CACHE_HOME=/opt/cache python -c "from ach_hub.hub.proxy import proxy_command; proxy_command()" \
 && ln -s /opt/cache/ach-hub/proxy-*/node_modules/.bin/configurable-http-proxy /usr/local/bin/

# Zero to JupyterHub keeps its database in the working folder.
WORKDIR /srv/jupyterhub
ENTRYPOINT ["tini", "-s", "--", "ach-hub"]
CMD ["up", "--no-passwords", "--backend", "docker"]
