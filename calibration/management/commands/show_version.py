from argparse import ArgumentParser
from typing import Any

from calibration import selectors
from calibration.contract import RecordShape, VersionShape, record_shape, version_shape
from calibration.management.base import UmpCommand, model_named
from calibration.management.describing import describe_record, describe_version


class Command(UmpCommand):
    help = "Show a version of a model."

    def add_options(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--number", type=int, help="by default, production")
        parser.add_argument("--record", action="store_true", help="show its record too")

    def run(self, **options: Any) -> VersionShape | RecordShape:
        version = selectors.version_numbered(model_named(options["name"]), options["number"])
        return record_shape(version) if options["record"] else version_shape(version)

    def describe(self, value: VersionShape | RecordShape) -> str:
        return describe_record(value) if isinstance(value, RecordShape) else describe_version(value)
