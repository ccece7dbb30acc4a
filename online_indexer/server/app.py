"""The routes."""

import json
import mimetypes
from importlib.metadata import version
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from swagger_ui_bundle import swagger_ui_path

from online_indexer.report.scripts import SHARED_FOLDER, rules_module
from online_indexer.server.access import TWILIO_PATHS, Guard
from online_indexer.server.listen import listen
from online_indexer.server.service import Service
from online_indexer.server.subscribers import EventSource, subscribe
from online_indexer.server.twilio import twilio
from online_indexer.server.uploads import Uploads

HERE = Path(__file__).parent
HEADERS = [  # of every response: the pages load nothing from elsewhere, and no other site may frame them
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


def make_app(service: Service) -> Starlette:
    for suffix, media_type in MEDIA_TYPES.items():  # Windows takes them from its registry, where they are often wrong
        mimetypes.add_type(media_type, suffix)
    options, uploads = service.options, Uploads(service)
    description = json.loads((HERE / "openapi.json").read_bytes())
    description["info"]["version"] = version("online-indexer")

    async def live_page(_: Request) -> Response:
        return FileResponse(HERE / "page" / "index.html")

    async def rules(_: Request) -> Response:
        return Response(rules_module(), media_type="text/javascript")

    async def docs(_: Request) -> Response:
        return FileResponse(HERE / "page" / "docs.html")

    async def openapi(_: Request) -> Response:
        return JSONResponse(description)

    async def health(_: Request) -> Response:
        stopping = service.capacity.stopping
        return JSONResponse({"status": "stopping" if stopping else "ok"}, 503 if stopping else 200)

    async def status(_: Request) -> Response:
        facts = {"engine": options.settings.engine, "words": bool(options.words)}
        return JSONResponse(facts | {"accepting": service.capacity.refusal() is None})

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_LATEST)

    routes = [
        WebSocketRoute("/v1/listen", listen),
        *(WebSocketRoute(path, twilio) for path in TWILIO_PATHS),
        WebSocketRoute("/v1/streams/{id}/events", subscribe),
        Route("/v1/streams/{id}/events", EventSource(), methods=["GET"]),
        Route("/v1/diarize", uploads.diarize, methods=["POST"]),
        Route("/v1/report", uploads.report, methods=["POST"]),
        Route("/v1/status", status),
        Route("/healthz", health),
        Route("/metrics", metrics),
        Route("/", live_page),
        Route("/docs", docs),
        Route("/openapi.json", openapi),
        Route("/page/web/rules.js", rules),
        Mount("/page/web", StaticFiles(directory=SHARED_FOLDER)),
        Mount("/page", StaticFiles(directory=HERE / "page")),
        Mount("/swagger", StaticFiles(directory=swagger_ui_path)),
    ]
    shared = Middleware(CORSMiddleware, allow_origins=options.origins, allow_methods=["POST"], allow_headers=["*"])
    guard = Middleware(Guard, options, service.metrics)
    app = Starlette(routes=routes, middleware=[shared, guard] if options.origins else [guard])
    app.state.service = service
    return app
