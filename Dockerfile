FROM python:3.13-slim

COPY pyproject.toml README.md /source/
COPY streamhawkes /source/streamhawkes
COPY connectors /source/connectors
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home --uid 10001 streamhawkes \
    && install -d -o streamhawkes -m 700 /data

USER streamhawkes
WORKDIR /data
VOLUME /data
# Kernels are compiled for the processor that runs them, so their cache lives in the volume and not in the image.
ENV NUMBA_CACHE_DIR=/data/compiled STREAMHAWKES_STATE=/data/state STREAMHAWKES_HOST=0.0.0.0
EXPOSE 8080
# http.client, unlike urllib, ignores HTTP_PROXY.
HEALTHCHECK CMD ["python", "-c", "import http.client, os, sys; probe = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('STREAMHAWKES_PORT', 8080))); probe.request('GET', '/healthz'); sys.exit(probe.getresponse().status != 200)"]
ENTRYPOINT ["streamhawkes"]
CMD ["serve"]
