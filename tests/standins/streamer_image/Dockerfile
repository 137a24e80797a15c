# Stands in for NVIDIA's Nsight streamers: HTTP and a WebSocket on $HTTP_PORT, and no video.
ARG BASE
FROM ${BASE}
COPY streamer.py /setup/streamer.py
ENV HTTP_PORT=8080
ENTRYPOINT ["/opt/python/bin/python", "/setup/streamer.py"]
