"""Who may see and do what. Pages and the API find everything through here, so a restricted model shows nowhere.

Services take `user=None` for a command, whose operator holds the store itself.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from calibration.models import Job, LogEntry, MarketingModel, Role, Standing, User, Version

UPLOADERS = (Role.ANALYST, Role.LEAD)

View = Callable[..., HttpResponseBase]


def signed_in(request: HttpRequest) -> User:
    """The user of a request that the sign-in middleware has let through."""
    return cast(User, request.user)


def hidden_models(user: Any) -> QuerySet[MarketingModel]:
    """Filter by excluding these few, which leaves the database free to use a list's own index."""
    if not user.is_authenticated:
        return MarketingModel.objects.all()
    return MarketingModel.objects.filter(restricted=True).exclude(members=user)


def visible_models(user: Any) -> QuerySet[MarketingModel]:
    return MarketingModel.objects.exclude(pk__in=hidden_models(user))


def visible_standings(user: Any) -> QuerySet[Standing]:
    return Standing.objects.exclude(model__in=hidden_models(user))


def visible_jobs(user: Any) -> QuerySet[Job]:
    """The import of a new model is its uploader's alone until the model exists."""
    return Job.objects.filter(Q(model__in=visible_models(user)) | Q(model=None, requested_by=user))


def visible_log(user: Any) -> QuerySet[LogEntry]:
    return LogEntry.objects.exclude(model__in=hidden_models(user))


def viewers(model: MarketingModel) -> QuerySet[User]:
    """Everyone who may be told about the model."""
    return (model.members if model.restricted else User.objects).filter(is_active=True)


def can_see(user: User | None, model: MarketingModel) -> bool:
    return user is None or not model.restricted or model.members.filter(pk=user.pk).exists()


def get_model(user: Any, name: str) -> MarketingModel:
    """A model that the user may not see is answered exactly like one that does not exist."""
    if "\0" in name:
        raise Http404
    return get_object_or_404(visible_models(user).select_related("production"), name=name)


def get_version(user: Any, name: str, number: int) -> Version:
    return get_object_or_404(get_model(user, name).versions.select_related("standing", "parent"), number=number)


def get_job(user: Any, pk: int) -> Job:
    return get_object_or_404(visible_jobs(user).select_related("version"), pk=pk)


def require_role(user: Any, *roles: str) -> None:
    if user is not None and not (user.is_active and user.role in roles):
        raise PermissionDenied(f"This takes the role of {' or '.join(roles)}.")


def role_required(*roles: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            require_role(request.user, *roles)
            return view(request, *args, **kwargs)

        return guarded

    return decorate
