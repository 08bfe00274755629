"""Writes to accounts."""

from datetime import timedelta
from typing import NamedTuple

from axes.utils import reset as lift_lockouts
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import get_random_string

from calibration.models import User
from calibration.services import log
from ump_site.accounts.models import ResetMail, Token

RESET_MAIL_INTERVAL = timedelta(minutes=5)


class SignIn(NamedTuple):
    user: User
    password: str


def issue_sign_in(username: str, role: str, *, administrator: bool = False) -> SignIn:
    """Create the user if need be, with a new password that is shown once and stored only as a hash."""
    user = User.objects.filter(username=username).first()
    if user is None:
        user = User(username=username, role=role, is_superuser=administrator)
        save_user(user, by=None)
    return renew_password(user)


@transaction.atomic
def save_user(user: User, *, by: User | None) -> None:
    """Store a new or changed user. What a user may do is part of the history; their address is not."""
    action, verb = ("user_changed", "Changed") if user.pk else ("user_added", "Added")
    user.save(update_fields=["email", "role", "is_superuser", "is_active"] if user.pk else None)
    if not user.is_active:
        _end_access(user)
    standing = [user.role, *["administrator"] * user.is_superuser, *["deactivated"] * (not user.is_active)]

    log.append(action, f"{verb} the user {user.username}: {', '.join(standing)}.", user=by)


@transaction.atomic
def replace_password(user: User, *, by: User) -> SignIn:
    """An administrator can sign in with the new password, so the history shows who issued it."""
    _end_access(user)

    log.append("user_changed", f"Issued a new password to {user.username}.", user=by)
    return renew_password(user)


def _end_access(user: User) -> None:
    """Sessions are tied to the password's hash, so they do not come back if the user is let in again."""
    user.tokens.update(revoked=True)
    user.set_unusable_password()
    user.save(update_fields=["password"])


def renew_password(user: User) -> SignIn:
    password = get_random_string(18, "abcdefghjkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789")
    user.set_password(password)
    user.save(update_fields=["password"])
    lift_lockouts(username=user.username)
    return SignIn(user, password)


def issue_token(user: User, name: str, scopes: list[str], days: int) -> str:
    """Returns the token itself, which cannot be read back later."""
    expiry = timezone.now() + timedelta(days=days)
    _, key = Token.objects.create_key(user=user, name=name, scopes=scopes, expiry_date=expiry)
    return key


def claim_reset_mail(user: User) -> bool:
    """True at most once in RESET_MAIL_INTERVAL for each user."""
    now = timezone.now()
    _, first = ResetMail.objects.get_or_create(user=user, defaults={"sent_at": now})
    return first or bool(ResetMail.objects.filter(user=user, sent_at__lt=now - RESET_MAIL_INTERVAL).update(sent_at=now))
