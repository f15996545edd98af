"""Real WebDAV and S3 servers on loopback."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import httpx2
from cheroot.wsgi import Server
from wsgidav.wsgidav_app import WsgiDAVApp

from tests.support.postgres import find_free_port
from tests.support.server import wait_until

TOOLS = Path(__file__).parents[2] / ".tools"
USERNAME, SECRET = "sync-account", "drive-secret-5512"


@contextmanager
def run_webdav(directory, failing_paths):
    """Yields the URL of `directory`. A request for one of `failing_paths` gets HTTP 403."""
    accounts = {"user_mapping": {"*": {USERNAME: {"password": SECRET}}}}
    config = {
        "provider_mapping": {"/dav": str(directory)},
        "simple_dc": accounts,
        "logging": {"enable": False},
    }
    webdav = WsgiDAVApp(config | {"http_authenticator": {"accept_digest": False, "default_to_digest": False}})

    def handle_request(environ, start_response):
        if environ["PATH_INFO"].removeprefix("/dav/").rstrip("/") not in failing_paths:
            return webdav(environ, start_response)
        start_response("403 Forbidden", [("Content-Length", "0")])
        return []

    server = Server(("127.0.0.1", 0), handle_request)
    server.prepare()
    Thread(target=server.serve, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.bind_addr[1]}/dav"
    finally:
        server.stop()


@contextmanager
def run_http_process(command, health_url, **variables):
    def is_ready():
        assert process.poll() is None, f"{command[0]} exited with status {process.returncode}."
        with suppress(httpx2.TransportError):
            return httpx2.get(health_url, trust_env=False).is_success

    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, **output) as process:
        try:
            wait_until(is_ready)
            yield
        finally:
            process.kill()


@contextmanager
def run_minio(directory):
    """Yields the endpoint."""
    address = f"127.0.0.1:{find_free_port()}"
    command = [TOOLS / "minio/bin/minio", "server", directory / "data", "--address", address]
    command += ["--certs-dir", directory / "certs"]
    variables = {"MINIO_ROOT_USER": USERNAME, "MINIO_ROOT_PASSWORD": SECRET}
    variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with run_http_process(command, f"http://{address}/minio/health/cluster", **variables):
        yield f"http://{address}"
