from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from django.db import connections
from django.urls import get_resolver
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication

from ump_site.launcher import positive

THREADS = 4


class Command(BaseCommand):
    help = "Run the production web server (gunicorn) alone."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", help="HOST:PORT or unix:PATH (default %(default)s)")
        parser.add_argument("--processes", type=positive, default=2, help=f"each has {THREADS} threads (default 2)")

    def handle(self, *args: Any, bind: str, processes: int, **options: Any) -> None:
        Server({"bind": bind, "workers": processes}).run()


class Server(BaseApplication):
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        defaults = {
            "worker_class": "gthread",
            "threads": THREADS,
            "preload_app": True,
            "timeout": 120,
            "keepalive": 75,  # longer than a proxy keeps an idle connection, so the proxy closes it first
            "control_socket_disable": True,
            "logconfig_dict": settings.LOGGING,
        }
        for name, value in (defaults | self.options).items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        # Import everything before the fork, so that no user's first request waits for it.
        application = import_string(settings.WSGI_APPLICATION)
        get_resolver().check()
        import_string(settings.UMP_CELERY_APP).connection_for_write().get_transport_cls()
        connections.close_all()
        return application
