# ach-hub's own Nsight streamer. Build it from the top of the repository:
#
#     docker build -t ach-streamer:1 -f images/streamer/Dockerfile .
#
# Keep the image to yourself: it holds Nsight Compute, under NVIDIA's licence, and x264, under the
# GPL. docs/nsight.md says how to use it.
ARG BASE=debian:bookworm-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS nsight
USER root
# Nsight opens no report that a newer version of it has written.
ARG NSIGHT_COMPUTE=2026.1
RUN micromamba create -qy -p /opt/nsight -c conda-forge --override-channels \
    "nsight-compute=${NSIGHT_COMPUTE}" \
 && micromamba clean -qay

FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
    ca-certificates fonts-dejavu-core openbox python3-venv x11-xserver-utils xdotool xvfb \
    libatomic1 libdw1 libegl1 libgl1 libgl1-mesa-dri libnss3 libxcb-cursor0 libxcb-icccm4 \
    libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0 \
 && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/selkies && /opt/selkies/bin/pip install --no-cache-dir 'selkies==2.1.*'
COPY --from=nsight /opt/nsight /opt/nsight
RUN ln -s /opt/nsight/bin/ncu /opt/nsight/bin/ncu-ui /opt/selkies/bin/selkies /usr/local/bin \
 && useradd --uid 1000 --create-home ach \
 && install -d -m 1777 /tmp/.X11-unix

COPY images/streamer/packages /tmp/packages
RUN if ls /tmp/packages/*.deb >/dev/null 2>&1; then \
      apt-get update && apt-get install -y --no-install-recommends /tmp/packages/*.deb \
      && rm -rf /var/lib/apt/lists/* \
      && if ! command -v nsys-ui; then echo "No package has put nsys-ui on PATH." >&2; exit 1; fi; \
    fi

COPY ach_hub/streamers/desktop.py /opt/desktop.py
ENV HOME=/home/ach LANG=C.UTF-8
USER 1000:1000
ENTRYPOINT ["python3", "-I", "/opt/desktop.py"]
