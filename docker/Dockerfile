# The agent, and Triton for a CPU or a GPU. Build from the root of the repository:
#   docker build --file docker/Dockerfile --target agent --tag madstream .

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/madstream
COPY . /source
RUN /opt/madstream/bin/pip install --no-cache-dir \
    --constraint /source/constraints.txt "/source[registry]"

FROM build AS build-cuda
RUN /opt/madstream/bin/pip install --no-cache-dir \
    --constraint /source/constraints.txt "/source[cuda]"

FROM python:3.11-slim-bookworm AS base
# Triton's Python backend links to libexpat. Debian drops old versions, so it is not pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home madstream
COPY --from=build /opt/madstream /opt/madstream
ENV PATH=/opt/madstream/bin:$PATH
USER 10001
WORKDIR /home/madstream
ENTRYPOINT ["madstream"]

FROM base AS triton-cpu
ENV MADSTREAM_TRITON_HOST=0.0.0.0
EXPOSE 8001
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import socket; socket.create_connection(('127.0.0.1', 8001), 5)"]
CMD ["triton"]

# torch brings the CUDA libraries, and the NVIDIA Container Toolkit the driver.
FROM triton-cpu AS triton-gpu
COPY --from=build-cuda /opt/madstream /opt/madstream
ENV MADSTREAM_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM base AS agent
ENV MADSTREAM_METRICS_HOST=0.0.0.0 MADSTREAM_METRICS_PORT=9464
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/health/ready')"]
CMD ["run"]
