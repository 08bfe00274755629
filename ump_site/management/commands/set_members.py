from argparse import ArgumentParser
from typing import Any

from calibration.management.base import UmpCommand, model_named, user_named
from calibration.services.members import set_members


class Command(UmpCommand):
    help = "Restrict a model to the users named, or open it to all. It works when no member is left to do it."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the model")
        who = parser.add_mutually_exclusive_group(required=True)
        who.add_argument("--only", nargs="+", metavar="USER", help="its members from now on")
        who.add_argument("--everyone", action="store_true", help="lift the restriction")

    def run(self, **options: Any) -> dict[str, Any]:
        model = model_named(options["name"])
        members = [user_named(name) for name in dict.fromkeys(options["only"] or ())]
        set_members(model, members, bool(members), None)
        return {"model": model.name, "restricted": bool(members), "members": [user.username for user in members]}

    def describe(self, value: dict[str, Any]) -> str:
        return f"{value['model']} is seen by {', '.join(value['members']) or 'every user'}."
