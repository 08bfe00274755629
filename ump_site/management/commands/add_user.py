from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from calibration.core.errors import InputError
from calibration.management.base import UmpCommand
from calibration.models import Role, User
from ump_site.accounts.services import renew_password, save_user


class Command(UmpCommand):
    help = "Add a user, with a generated password that is shown once."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--email", default="", help="for review mail and password resets")
        parser.add_argument("--admin", action="store_true", help="may manage users")

    @transaction.atomic
    def run(self, **options: Any) -> dict[str, str]:
        user = User(
            username=options["user"], role=options["role"], email=options["email"], is_superuser=options["admin"]
        )
        if namesake := User.objects.filter(username__iexact=user.username).first():
            raise InputError(f"There is a user '{namesake}' already.")
        try:
            user.full_clean(exclude=["password"])
        except ValidationError as error:
            raise InputError(*error.messages) from None
        save_user(user, by=None)
        return {"user": user.username, "role": user.role, "password": renew_password(user).password}

    def describe(self, value: dict[str, str]) -> str:
        return "Added {user} as {role}. Password, shown once: {password}".format(**value)
