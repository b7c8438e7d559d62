FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.14,<0.15"
ENV UV_PROJECT_ENVIRONMENT=/opt/foldwise UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The dependencies first, so that a change to the source does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home foldwise && install -d -o foldwise -m 700 /data
COPY --from=build /opt/foldwise /opt/foldwise
ENV PATH=/opt/foldwise/bin:$PATH FOLDWISE_DATA_DIR=/data NUMBA_CACHE_DIR=/home/foldwise/numba
# On a read-only root, numba's cache falls back to this folder.
ENV XDG_CACHE_HOME=/data/cache
USER 10001
# Compiled now, so that each new container need not do it again.
RUN python -c "from foldwise_core import engine; engine.warm_up()"
VOLUME /data
EXPOSE 8000
# Never through the proxy that Docker may name in a container's environment.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=4)"]
CMD ["foldwise", "serve", "--host", "0.0.0.0", "--port", "8000"]
