from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from calibration.models import User
from ump_site import launcher
from ump_site.accounts.services import SignIn, issue_sign_in


class Command(BaseCommand):
    help = "Run the web server and the workers on this machine, until Ctrl-C."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port (default 8000)")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        listener = launcher.listen(port)
        try:
            sign_ins = self.prepare()
        except KeyboardInterrupt:
            return
        launcher.serve(listener, lambda address: self.announce(address, sign_ins))

    def prepare(self) -> list[SignIn]:
        """A store with no administrator gets one, or nobody could let the others in."""
        if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username="admin").exists():
            return []
        return [issue_sign_in("admin", "lead", administrator=True)]

    def announce(self, address: str, sign_ins: list[SignIn]) -> None:
        lines = ["", f"UMP is running at {address}/", ""]
        if sign_ins:
            lines += [f"  {'User':<14}{'Password':<22}Role"]
            lines += [
                f"  {user.username:<14}{password:<22}{user.role}" + ", administrator" * user.is_superuser
                for user, password in sign_ins
            ]
        else:
            lines += ["If a password is lost, `ump changepassword USER` sets a new one."]
        lines += [""]
        lines += [f"Store: UMP_DATA_DIR={settings.DATA_DIR}", "Ctrl-C stops everything."]
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
