"""One log line for each request."""

import logging
import time

from django.http import HttpRequest, HttpResponse

from ump_site.monitoring.probes import View

logger = logging.getLogger("ump.request")


def log_requests(get_response: View) -> View:
    """Logs the route and not the path, which can hold a restricted model's name or a password reset key."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = get_response(request)
        if logger.isEnabledFor(logging.INFO) and hasattr(request, "user"):  # static files have no user
            fields = {
                "method": request.method,
                "route": f"/{request.resolver_match.route}" if request.resolver_match else None,
                "status": response.status_code,
                "ms": round(1000 * (time.perf_counter() - started), 1),
                # Looking the user up would fail again if the database is what failed.
                "user": (response.status_code < 500 and request.user.get_username()) or None,
            }
            logger.info("%(method)s %(route)s %(status)s", fields, extra=fields)
        return response

    return middleware
