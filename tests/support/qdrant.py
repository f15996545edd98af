"""A fake Qdrant server: its HTTP routes on loopback, backed by qdrant-client's local mode."""

import re
from threading import Lock
from urllib.parse import urlsplit

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models

from tests.support.loopback import JsonRequestHandler, LoopbackServer

DONE = {"operation_id": 0, "status": "completed"}


class _Exchange(JsonRequestHandler):
    do_PUT = do_DELETE = JsonRequestHandler.do_POST


class FakeQdrant(LoopbackServer):
    """`with Qdrant() as qdrant:` then give `qdrant.url` to any number of processes."""

    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _Exchange
        self.url, self.local, self._lock = self.origin, QdrantClient(":memory:"), Lock()

    def handle_request(self, exchange):
        name, subpath = re.fullmatch(r"/collections/?([^/]*)(.*)", urlsplit(exchange.path).path).groups()
        with self._lock:
            status, result = self._handle_collection(exchange.command, name, subpath, exchange.body)
        if status == 200:
            exchange.send_json({"result": to_jsonable_python(result), "status": "ok", "time": 0})
        else:
            exchange.send_json({"status": {"error": result}, "time": 0}, status)

    def _handle_collection(self, method, name, subpath, body):
        local = self.local
        if not name:
            return 200, local.get_collections()
        exists = local.collection_exists(name)
        match method, subpath:
            case "GET", "/exists":
                return 200, {"exists": exists}
            case "PUT", "" if exists:
                return 409, f"Wrong input: Collection `{name}` already exists!"
            case "PUT", "":
                request = models.CreateCollection(**body)
                return 200, local.create_collection(name, request.vectors, request.sparse_vectors)
            case "DELETE", "":
                return 200, exists and local.delete_collection(name)
            case _ if not exists:
                return 404, f"Not found: Collection `{name}` doesn't exist!"
        return 200, self._handle_points(f"{method} {subpath}", name, body)

    def _handle_points(self, route, name, body):
        local = self.local
        match route:
            case "PUT /index":
                return DONE
            case "PUT /points":
                return local.upsert(name, models.PointsList(**body).points)
            case "PUT /points/vectors":
                return local.update_vectors(name, models.UpdateVectors(**body).points)
            case "POST /points":
                return local.retrieve(name, body["ids"], body["with_payload"])
            case "POST /points/delete":
                return local.delete(name, models.FilterSelector(**body))
            case "POST /points/count":
                return local.count(name, models.CountRequest(**body).filter)
            case "POST /points/query":
                query = TypeAdapter(list[float] | models.SparseVector).validate_python(
                    body["query"]["nearest"]
                )
                point_filter = models.Filter(**body["filter"])
                return local.query_points(
                    name,
                    query,
                    body["using"],
                    query_filter=point_filter,
                    limit=body["limit"],
                    with_payload=False,
                )
        raise NotImplementedError(route)
