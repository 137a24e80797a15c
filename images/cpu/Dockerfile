# A tutorial image for machines with no GPU. It runs the sample tutorial and NumPy lessons.
#
#     docker build -t ach-hub-cpu:1 images/cpu
#
# It holds nothing of ach-hub or JupyterHub: the hub brings those to every image.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git python3-venv \
 && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /tmp/requirements.txt
RUN python3 -m venv --system-site-packages /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir -r /tmp/requirements.txt \
 && rm /tmp/requirements.txt

ENV PATH=/opt/venv/bin:${PATH} LANG=C.UTF-8
USER 1000:1000
CMD ["jupyter", "lab"]
