"""What is posted from a version's page: confirm or revert, ticks, a comment, an assignment."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from calibration import access
from calibration.core.errors import InputError
from calibration.models import Role, User, Version
from reviews import services
from reviews.forms import DecisionForm
from reviews.models import Decision
from reviews.selectors import cycle_report
from reviews.views.versions import checklist_context, page


def _carry_out(request: HttpRequest, version: Version, reason: str) -> Decision:
    user = access.signed_in(request)
    match request.POST.get("action"):
        case "confirm":
            return services.confirm(version, user, reason)
        case "revert":
            rejected = request.POST.getlist("rejected")
            return services.revert(version, user, reason, rejected, expect=request.POST.get("seen", ""))
    raise InputError("Choose whether to confirm, revise or revert.")


def refusal(request: HttpRequest, version: Version, error: InputError) -> HttpResponse:
    """Show the version as it now stands, with what was typed. After a lost race that may become a comment."""
    current = access.get_version(request.user, version.model.name, version.number)
    if isinstance(error, services.AlreadyDecided):
        return page(request, current, overtaken=str(error), comment=request.POST.get("reason", ""))
    return page(request, current, problems=error.problems, **_typed(request))


def _typed(request: HttpRequest) -> dict[str, object]:
    posted = request.POST
    return {"form": DecisionForm(posted), "action": posted.get("action"), "rejected": posted.getlist("rejected")}


@require_POST
@access.role_required(Role.LEAD)
def decide(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = access.get_version(request.user, name, number)
    form = DecisionForm(request.POST)
    if not form.is_valid():
        return page(request, version, **_typed(request))
    try:
        decision = _carry_out(request, version, form.cleaned_data["reason"])
    except InputError as error:
        return refusal(request, version, error)
    if decision.job_id:
        messages.info(request, "Production has moved, so the cycle runs again on it, with your decision carried over.")
        return redirect("job", decision.job_id)
    production = access.get_model(request.user, name).production
    messages.success(request, f"You {decision.get_action_display().lower()} {version}. Production is {production}.")
    return redirect("version", name, number)


@require_POST
@access.role_required(Role.LEAD)
def tick(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = access.get_version(request.user, name, number)
    test_id = request.POST.get("test", "")
    cycle = cycle_report(version, test_id)
    if cycle is None:
        raise Http404
    others = set(version.ticks.exclude(test_id=test_id.replace("\0", "")).values_list("test_id", "key"))
    problem = ""
    try:
        ticks = others | {(test_id, key) for key in request.POST.getlist("key")}
        services.set_ticks(version, access.signed_in(request), ticks)
    except InputError as error:
        problem = str(error)
    context = checklist_context(version, cycle)
    return render(request, "reviews/_ticks_saved.html", context | {"problem": problem})


@require_POST
def comment(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = access.get_version(request.user, name, number)
    text = request.POST.get("text", "")
    try:
        services.comment(version, access.signed_in(request), text)
    except InputError as error:
        return page(request, version, comment=text, comment_error=str(error))
    response = redirect("version", name, number)
    response["Location"] += "#activity"
    return response


def chosen_lead(request: HttpRequest) -> User | None:
    """The lead picked in an assignment form; blank is nobody."""
    username = request.POST.get("assignee", "").replace("\0", "")
    lead = User.objects.filter(username=username).first()
    if username and lead is None:
        raise InputError("Choose one of the leads.")
    return lead


@require_POST
def assign(request: HttpRequest, name: str, number: int) -> HttpResponse:
    version = access.get_version(request.user, name, number)
    try:
        services.assign(version, access.signed_in(request), chosen_lead(request))
        result = "Saved."
    except InputError as error:
        result = str(error)
    return render(request, "reviews/_assigned.html", {"result": result})
