"""Mail about the queue. It goes only to people who may see the model, and to each of them alone."""

import logging
from collections.abc import Iterable
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.db.models import Q
from django.urls import reverse

from calibration import access
from calibration.core.codes import explain
from calibration.display.report import by_code
from calibration.models import Role, User, Version
from reviews.models import Decision
from reviews.selectors import consequence, cycle_report, reasons_of

logger = logging.getLogger(__name__)


def _send(version: Version, to: Q, subject: str, paragraphs: Iterable[str]) -> None:
    addresses = access.viewers(version.model).filter(to).exclude(email="").values_list("email", flat=True)
    title = " ".join(f"{version.model.name}, {version}: {subject}".split())
    link = settings.UMP_URL.rstrip("/") + reverse("review", args=[version.model.name, version.number])
    body = "\n\n".join([*filter(None, paragraphs), link])
    for address in sorted(set(addresses)):
        try:
            send_mail(title, body, None, [address])
        except SMTPRecipientsRefused:
            logger.warning("The mail server refused %s, who was not told of %s.", address, title)


def _summary(version: Version) -> list[str]:
    cycle = cycle_report(version)
    return [
        cycle.leading.finding if cycle and cycle.leading else "",
        consequence(version, cycle),
        "Why it waits:\n" + "\n".join(f"- {explain(code).title}" for code in by_code(reasons_of(version))),
    ]


def item_waiting(version: Version) -> None:
    _send(version, Q(role=Role.LEAD), "waiting for review", _summary(version))


def assigned(version: Version, user: User) -> None:
    _send(version, Q(pk=user.pk), "assigned to you", _summary(version))


def decided(decision: Decision) -> None:
    """To the other leads, to whoever started the cycle, and to those who uploaded its tests."""
    version, action = decision.version, decision.get_action_display().lower()
    uploaders = version.test_uses.exclude(disposition="").values("lift_test__uploaded_by")
    concerned = Q(role=Role.LEAD) | Q(pk=version.created_by_id) | Q(pk__in=uploaders)
    outcome = "The cycle is being run again." if decision.job_id else ""
    paragraphs = [f"{decision.user.username} {action} {version}, with this reason:", decision.reason, outcome]
    _send(version, concerned & ~Q(pk=decision.user_id), f"{action} by {decision.user.username}", paragraphs)
