# Keep equal to .python-version.
ARG PYTHON_VERSION=3.14

FROM python:${PYTHON_VERSION}-slim-trixie AS build
RUN python -m venv /opt/insightflow
WORKDIR /source
COPY requirements.lock .
RUN /opt/insightflow/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY . .
# This builds the web app too, with a Node.js that pip fetches and then discards.
RUN /opt/insightflow/bin/pip install --no-cache-dir --no-deps .

FROM python:${PYTHON_VERSION}-slim-trixie
# llama.cpp needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home insightflow \
    && install --directory --owner insightflow --group insightflow /data /models /backups
COPY --from=build /opt/insightflow /opt/insightflow
ENV PATH=/opt/insightflow/bin:$PATH INSIGHTFLOW_HOME=/data HF_HOME=/models
USER 10001
WORKDIR /home/insightflow
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=120s CMD ["python", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/api/v1/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["insightflow"]
CMD ["serve", "--host", "0.0.0.0"]
