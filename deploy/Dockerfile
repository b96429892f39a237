# From the root of the checkout: docker build -f deploy/Dockerfile -t paperwire .
FROM python:3.14-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/paperwire \
 && /opt/paperwire/bin/pip install --no-cache-dir --constraint requirements.lock . \
 && install deploy/image/entrypoint /opt/paperwire/bin/ \
 && PATH=/opt/paperwire/bin:$PATH deploy/image/precompile /opt/paperwire/kernels

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --no-create-home paperwire \
 && install -d -o paperwire -g paperwire -m 700 /var/lib/paperwire /var/cache/paperwire
COPY --from=build /opt/paperwire /opt/paperwire
# Only /tmp is written to, so the rest may be read-only.
ENV PATH=/opt/paperwire/bin:$PATH \
    NUMBA_CACHE_DIR=/opt/paperwire/kernels \
    PAPERWIRE_INDEX_DIRECTORY=/tmp/index \
    PAPERWIRE_WEB_HOST=0.0.0.0
USER 10001:10001
WORKDIR /tmp
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:6066/healthz')"]
ENTRYPOINT ["entrypoint"]
CMD ["worker"]
