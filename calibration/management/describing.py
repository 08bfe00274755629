"""Versions and records as a terminal shows them."""

from collections.abc import Sequence

from calibration.contract import RecordShape, VersionShape
from calibration.core.record import Figure, TestResult


def describe_version(version: VersionShape) -> str:
    parent = f", from version {version.parent}" if version.parent else ""
    lines = [f"{version.model}, version {version.version}: {version.status}, Tier {version.tier}{parent}"]
    if version.absorbed_tests:
        lines.append(f"Tests inside: {', '.join(version.absorbed_tests)}")
    if version.refit_pending:
        lines.append("An update was approximate: a refit is pending.")
    rows = [
        (
            name,
            "-" if c.spend is None else f"{c.spend:,.0f}",
            _figure(c.contribution, 0),
            _figure(c.roas),
            _figure(c.mroas),
        )
        for name, c in version.channels.items()
    ]
    if rows:
        lines += ["", table(("channel", "spend", "contribution", "ROAS", "marginal ROAS"), rows)]
    return "\n".join(lines)


def describe_record(record: RecordShape) -> str:
    parts = [describe_version(record.version), describe_tests(record.tests)]
    if record.version.status == "provisional":
        parts.append("\n".join(["It waits for a lead:", *(f"  {r.code}: {r.text}" for r in record.reasons)]))
    return "\n\n".join(filter(None, parts))


def describe_tests(tests: Sequence[TestResult]) -> str:
    rows = [
        (
            test.test_id,
            test.disposition.replace("_", " "),
            test.route or "-",
            "-" if test.z is None else f"{test.z:+.2f}",
            "yes" if test.flagged else "no",
            "-" if test.experiment_weight is None else f"{test.experiment_weight:.2f}",
            " ".join(test.notes),
        )
        for test in tests
    ]
    return table(("test", "outcome", "route", "z", "flagged", "weight", "notes"), rows) if rows else ""


def _figure(figure: Figure | None, decimals: int = 2) -> str:
    if figure is None:
        return "-"
    return " ± ".join(f"{value:,.{decimals}f}" for value in (figure.mean, figure.sd) if value is not None)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in (header, *rows))
    return "\n".join(line.rstrip() for line in lines)
