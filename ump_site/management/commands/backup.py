from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.template.defaultfilters import filesizeformat

from calibration.management.base import UmpCommand
from ump_site.backup.archive import write_backup


class Command(UmpCommand):
    help = "Write the whole store to one zip file. Others can go on working meanwhile."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the file to write, which must not exist")

    def run(self, **options: Any) -> dict[str, Any]:
        path = options["path"]
        return {"path": str(path), "files": write_backup(path), "bytes": path.stat().st_size}

    def describe(self, value: dict[str, Any]) -> str:
        return f"Wrote {value['path']}: the database and {value['files']:,} files, {filesizeformat(value['bytes'])}."
