# The tutorial image, with the libraries that size their work by the machine.
ARG BASE
FROM ${BASE}
RUN apt-get install -y --no-install-recommends g++ openmpi-bin openssh-client \
 && python -m pip install --no-cache-dir numba threadpoolctl
