"""Liveness and readiness, for load balancers and orchestrators."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.module_loading import import_string

from ump_site import schema

logger = logging.getLogger("ump.probes")

View = Callable[[HttpRequest], HttpResponse]


def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    """Without the broker, pages work and jobs wait in the database, so the server stays in service."""
    checks = {name: _passes(name, check) for name, check in CHECKS.items()}
    in_service = checks["database"] and checks["storage"]
    status = "ok" if all(checks.values()) else "degraded" if in_service else "unavailable"
    return JsonResponse({"status": status, **checks}, status=200 if in_service else 503)


def _passes(name: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except Exception as error:
        logger.warning("The %s is not ready: %s", name, error)
        return False
    return True


def _check_database() -> None:
    if not schema.is_current():
        raise RuntimeError("migrations are waiting")


def _check_storage() -> None:
    default_storage.exists("ready")


def _check_broker() -> None:
    with import_string(settings.UMP_CELERY_APP).connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


CHECKS = {"database": _check_database, "storage": _check_storage, "broker": _check_broker}
PROBES: dict[str, View] = {"/health": health, "/ready": ready}


def answer_probes(get_response: View) -> View:
    """Middleware, ahead of the host and HTTPS checks: a probe calls by IP address over plain HTTP."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return PROBES.get(request.path.removesuffix("/"), get_response)(request)

    return middleware
