# One image for the web server, the workers and the sweep. Its torch uses a GPU where it finds one.
FROM python:3.11-slim AS build
RUN python -m venv /opt/retiloop
WORKDIR /source
COPY requirements.txt .
ARG RETILOOP_TORCH_INDEX
RUN [ -z "$RETILOOP_TORCH_INDEX" ] || /opt/retiloop/bin/pip install --no-cache-dir --no-deps \
    --index-url "$RETILOOP_TORCH_INDEX" $(grep '^torch' requirements.txt)
RUN /opt/retiloop/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/retiloop/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home retiloop && install -d -o retiloop -m 700 /data
COPY --from=build /opt/retiloop /opt/retiloop
ENV PATH=/opt/retiloop/bin:$PATH
ENV PYTHONUNBUFFERED=1
ENV RETILOOP_HOME=/data
ENV HF_HOME=/data/weights
USER retiloop
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["retiloop"]
CMD ["serve", "--host=0.0.0.0", "--port=8000"]
