"""Checking the log, the rows that it seals and the files that it names, from the first entry on."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from django.apps import apps
from django.db.models import Count, F, OuterRef, Q, Subquery

from calibration import chain, storage
from calibration.chain import Body, Fault, Link, Report
from calibration.core.errors import InputError
from calibration.core.options import Progress, Run
from calibration.models import AppendOnly, Job, LogEntry, MarketingModel, ProductionChange, Standing, User
from calibration.orders import Order
from calibration.services import jobs

BATCH = 200
LINK_COLUMNS = Link._fields
COPIED_COLUMNS = ("at", "action", "actor", "model__name", "version__number", "text")


def request_verification(user: User | None, head: str = "") -> Job:
    return jobs.submit(Job.Kind.VERIFY, Job.Queue.REFIT, Order(head=_checked_head(head)), user=user)


def report_of(job: Job) -> Report | None:
    return msgspec.json.decode(job.report_json, type=Report | None)


def verify(head: str = "", progress: Progress = Run.progress) -> Report:
    """Find the first fault. A chain with its tail cut off is sound by itself: only a `head` kept elsewhere shows it."""
    head = _checked_head(head)
    walk = _Walk(head)
    fault = walk.follow(progress) or walk.missing_head() or walk.unlogged_row() or _production_fault()
    return Report(intact=fault is None, entries=walk.entries, files=len(walk.files), head=walk.hash, fault=fault)


def _checked_head(head: str) -> str:
    head = head.strip().lower()
    if head and not re.fullmatch("[0-9a-f]{64}", head):
        raise InputError("A head hash is 64 hexadecimal digits, as an earlier verification printed it.")
    return head


class _Walk:
    def __init__(self, head: str) -> None:
        self.entries = 0
        self.hash = chain.GENESIS
        self.files: set[str] = set()
        self._states: set[str] = set()
        self._awaited = "" if head == chain.GENESIS else head
        # Listed before the log is read: each was committed with its entry, so work that goes on meanwhile is no fault.
        self._unsealed = {
            table._meta.label_lower: set(table._default_manager.values_list("pk", flat=True).iterator())
            for table in apps.get_models()
            if issubclass(table, AppendOnly) and table.SEALED
        }

    def follow(self, progress: Progress) -> Fault | None:
        total = LogEntry.objects.count()
        for batch in _batches():
            progress("Checking the log", min(self.entries / max(total, 1), 1))
            opened, broken = self._open(batch)
            rows = sealed_rows([body for _, body in opened])
            for link, body in opened:
                if fault := self._row_fault(body, rows) or self._file_fault(body):
                    return fault
                self.entries, self.hash = link.sequence, link.hash
                if link.hash == self._awaited:
                    self._awaited = ""
            if broken:
                return broken
        return None

    def missing_head(self) -> Fault | None:
        text = f"No entry has the given head hash: the log was cut off after entry {self.entries}, or written anew."
        return Fault("cut_off", self.entries + 1, text) if self._awaited else None

    def unlogged_row(self) -> Fault | None:
        for table, rows in self._unsealed.items():
            if rows:
                text = f"Row {min(rows)} of {table} is in no entry: it was slipped in, or the log's end was cut off."
                return Fault("unlogged", None, text)
        return None

    def _open(self, batch: list[tuple]) -> tuple[list[tuple[Link, Body]], Fault | None]:
        """The batch's entries up to the first that does not follow on."""
        opened: list[tuple[Link, Body]] = []
        previous_hash = self.hash
        for sequence, row in enumerate(batch, self.entries + 1):
            link, (at, *copies) = Link(*row[: len(LINK_COLUMNS)]), row[len(LINK_COLUMNS) :]
            body = chain.open_link(link, sequence, previous_hash)
            if isinstance(body, Fault):
                return opened, body
            if [chain.timestamp(at), *copies] != [
                body.at,
                body.action,
                body.actor,
                body.model,
                body.version,
                body.text,
            ]:
                return opened, Fault("altered", sequence, f"Entry {sequence} no longer shows what was hashed.")
            opened.append((link, body))
            previous_hash = link.hash
        return opened, None

    def _row_fault(self, body: Body, rows: dict[str, dict[int, tuple]]) -> Fault | None:
        for seal in body.seals:
            found = [rows[seal.table][pk] for pk in seal.rows if pk in rows[seal.table]]
            if chain.rows_digest(found) != seal.digest:
                what = "changed" if len(found) == len(seal.rows) else "removed"
                text = f"A row of {seal.table} that entry {body.sequence} vouches for has been {what}."
                return Fault("row", body.sequence, text)
            self._unsealed.get(seal.table, set()).difference_update(seal.rows)
        return None

    def _file_fault(self, body: Body) -> Fault | None:
        try:
            digests = [d for state in body.states if state not in self._states for d in storage.files_of(state)]
            for digest in (*digests, *body.files):
                if digest not in self.files:
                    storage.check(digest)
                    self.files.add(digest)
        except storage.DamagedFile as error:
            return Fault("file", body.sequence, f"{error} Entry {body.sequence} vouches for it.")
        self._states.update(body.states)
        return None


def _batches() -> Iterator[list[tuple]]:
    entries = LogEntry.objects.values_list(*LINK_COLUMNS, *COPIED_COLUMNS)
    batch = list(entries[:BATCH])
    while batch:
        yield batch
        batch = list(entries.filter(sequence__gt=batch[-1][0])[:BATCH])


def sealed_rows(bodies: list[Body]) -> dict[str, dict[int, tuple]]:
    wanted: dict[str, list[int]] = defaultdict(list)
    for body in bodies:
        for seal in body.seals:
            wanted[seal.table] += seal.rows
    rows: dict[str, dict[int, tuple]] = defaultdict(dict)
    for label, keys in wanted.items():
        table = apps.get_model(label)
        for start in range(0, len(keys), 10_000):
            found = table.objects.filter(pk__in=keys[start : start + 10_000]).values_list("pk", *table.SEALED)
            rows[label] |= {row[0]: row[1:] for row in found}
    return rows


def _production_fault() -> Fault | None:
    """The pointer and the statuses can change, so they are checked against the history that cannot."""
    logged = ProductionChange.objects.filter(model=OuterRef("pk")).order_by("-pk").values("version")[:1]
    in_production = Q(standings__status=Standing.Status.PRODUCTION, standings__version=F("production"))
    models = MarketingModel.objects.annotate(logged=Subquery(logged), marked=Count("standings", filter=in_production))
    for pointer, last_logged, marked in models.values_list("production", "logged", "marked"):
        if pointer != last_logged or marked != 1:
            return Fault("production", None, "A model's production version is not the one that the log last names.")
    return None
