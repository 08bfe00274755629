"""The evidence for one version: a report that opens offline, the record, and the bytes behind every hash."""

import hashlib
import zipfile
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
from django.contrib.staticfiles import finders
from django.http import FileResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import mark_safe
from django.utils.text import slugify
from msgspec.structs import asdict

from calibration import chain, selectors
from calibration.contract import record_shape
from calibration.core.codes import explain
from calibration.display.overrides import overrides
from calibration.display.report import ChannelReport, CycleReport
from calibration.display.thresholds import thresholds
from calibration.models import LogEntry, Version
from calibration.registry_rules import descriptions
from calibration.services import log, verification
from reviews.audit.intervals import evidence_intervals

CONTENT_TYPE = "application/zip"
STYLESHEETS = ("css/base.css", "css/components.css", "css/evidence.css")


@dataclass(frozen=True)
class Proof:
    """Bytes as they are stored today, and the hash that the log took of them when they were written."""

    name: str
    content: bytes
    logged_hash: str

    @cached_property
    def present_hash(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def holds(self) -> bool:
        return self.present_hash == self.logged_hash


@dataclass(frozen=True)
class Evidence:
    version: Version
    entries: list[LogEntry]
    proofs: list[Proof]
    head: LogEntry | None
    made_at: datetime

    @property
    def faults(self) -> list[str]:
        found = [f"{proof.name} no longer has the hash that was logged." for proof in self.proofs if not proof.holds]
        if not any(entry.action == "version_created" and entry.version_id == self.version.pk for entry in self.entries):
            found.append("The log has no entry for the making of this version.")
        return found


def gather(version: Version) -> Evidence:
    entries = list(LogEntry.objects.filter(version__in=_with_those_it_replaces(version)))
    proofs = [Proof(f"log/{e.sequence}.txt", (e.previous_hash + e.body).encode(), e.hash) for e in entries]
    bodies = [body for entry in entries if (body := _body(entry))]
    rows = verification.sealed_rows(bodies)
    for body in bodies:
        for seal in body.seals:
            content = chain.rows_bytes(rows[seal.table][pk] for pk in seal.rows if pk in rows[seal.table])
            proofs.append(
                Proof(f"sealed/{body.sequence}-{slugify(seal.table.partition('.')[2])}.json", content, seal.digest)
            )
    return Evidence(version, entries, proofs, log.head(), timezone.now())


def _with_those_it_replaces(version: Version) -> list[int]:
    """The reason for an override is on the version that was revised, so its entries belong to the evidence."""
    keys, replaced = [version.pk], version.replaces_id
    while replaced and replaced not in keys:
        keys.append(replaced)
        replaced = Version.objects.values_list("replaces", flat=True).get(pk=replaced)
    return keys


def _body(entry: LogEntry) -> chain.Body | None:
    """None for an entry that was altered; its own proof then fails."""
    link = chain.Link(entry.sequence, entry.body, entry.previous_hash, entry.hash)
    body = chain.open_link(link, entry.sequence, entry.previous_hash)
    return body if isinstance(body, chain.Body) else None


def report_context(evidence: Evidence) -> dict[str, Any]:
    version, record = evidence.version, evidence.version.record
    cycle = CycleReport(record.cycle, version.facts) if record.cycle else None
    tests = cycle.tests if cycle else []
    codes = {reason.code for reason in record.reasons} | {code for test in tests for code in test.result.notes}
    before = version.parent.summary.channels if version.parent else {}
    return {
        "evidence": evidence,
        "model": version.model,
        "version": version,
        "record": record,
        "facts": version.facts,
        "admission": selectors.admission_of(version),
        "cycle": cycle,
        "stored": [proof.present_hash for proof in evidence.proofs],
        "tests": lambda: [(test, evidence_intervals(test.result, version.facts)) for test in tests],
        "channels": ChannelReport(before, version.summary.channels, version.facts),
        "retired": selectors.retired_tests_in(version),
        "choices": overrides(record.inputs.options),
        "thresholds": thresholds(record.inputs.policy),
        "registry": list(descriptions(record.inputs.registry)),
        "codes": [(code, explain(code)) for code in sorted(codes)],
    }


def record_json(evidence: Evidence) -> bytes:
    """The record in the API's shape, with all else that is needed to follow or repeat it."""
    version, record = evidence.version, evidence.version.record
    whole = asdict(record_shape(version)) | {
        "admission": record.admission,
        "categories": record.cycle.categories if record.cycle else (),
        "budget": record.budget,
        "inputs": record.inputs,
        "log": [body for entry in evidence.entries if (body := _body(entry))],
        "hashes": {"state": version.state_hash, "response": version.response_hash},
        "head": evidence.head and {"sequence": evidence.head.sequence, "hash": evidence.head.hash},
    }
    return msgspec.json.format(msgspec.json.encode(whole))


def pack(evidence: Evidence) -> bytes:
    report = render_to_string("audit/report_offline.html", report_context(evidence) | {"styles": _styles()})
    made = {"report.html": report.encode(), "record.json": record_json(evidence)}
    files = [Proof(name, data, hashlib.sha256(data).hexdigest()) for name, data in made.items()] + evidence.proofs
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(file.name, file.content)
        archive.writestr("SHA256SUMS", "".join(f"{file.logged_hash}  {file.name}\n" for file in files))
    return buffer.getvalue()


def file_name(version: Version) -> str:
    return f"{slugify(version.model.name) or 'model'}-v{version.number}-evidence.zip"


def download(version: Version) -> FileResponse:
    content = BytesIO(pack(gather(version)))
    return FileResponse(content, as_attachment=True, filename=file_name(version), content_type=CONTENT_TYPE)


@cache
def _styles() -> str:
    return mark_safe("\n".join(Path(str(finders.find(name))).read_text("utf-8") for name in STYLESHEETS))
