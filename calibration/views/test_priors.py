"""The page that hands tests back to other tools: a prior for Meridian, and the lift tables."""

from typing import Any

from django import forms
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_http_methods, require_safe

from calibration import access, selectors
from calibration.core.errors import InputError
from calibration.core.roi_prior import COUNTING_ESTIMATORS
from calibration.formats.priors.figures import read_aggregation, typed_numbers
from calibration.formats.priors.lift_tables import TOOLS
from calibration.services import prior_exports
from calibration.services.prior_exports import PriorExport
from calibration.views.test_library import table_file

SEVERAL = "Separate several with |."


class PriorForm(forms.Form):
    channel = forms.CharField(max_length=200)
    parameter = forms.ChoiceField(
        label="Prior on", choices=[("roi_m", "ROI, from holdouts"), ("mroi_m", "Marginal ROI, from partial changes")]
    )
    se_widening = forms.FloatField(label="Widening", initial=1, help_text="A factor on each standard error.")

    def __init__(self, data: Any, channels: tuple[str, ...]) -> None:
        super().__init__(data)
        if channels:
            self.fields["channel"].widget = forms.Select(choices=[(name, name) for name in channels])


class FiguresForm(PriorForm):
    spend = forms.CharField(help_text=f"All of it for ROI; the size of the change for marginal ROI. {SEVERAL}")
    incremental_outcome = forms.CharField(required=False, help_text=f"The total. {SEVERAL}")
    incremental_outcome_se = forms.CharField(label="Its standard error", required=False)
    aggregation = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Paste the CSV of to_dataframe(), with its header.",
    )
    scale = forms.CharField(required=False, help_text=f"From each average effect to its total, or auto. {SEVERAL}")
    estimator = forms.ChoiceField(
        required=False,
        choices=[("", "Another"), *((name, name) for name in COUNTING_ESTIMATORS)],
        help_text="These two allow a scale of auto.",
    )

    def prior(self) -> PriorExport:
        given = self.cleaned_data

        def numbers(name: str) -> list[float] | None:
            return typed_numbers(name, given[name]) if given[name] else None

        pasted = given["aggregation"]
        return prior_exports.prior_from_figures(
            given["channel"],
            spend=numbers("spend") or [],
            incremental_outcome=numbers("incremental_outcome"),
            incremental_outcome_se=numbers("incremental_outcome_se"),
            aggregation=read_aggregation(pasted, estimator=given["estimator"]) if pasted else None,
            scale="auto" if given["scale"] == "auto" else numbers("scale"),
            parameter=given["parameter"],
            se_widening=given["se_widening"],
        )


def _shown(prior: PriorExport) -> dict[str, Any]:
    names = prior.tests or [f"Result {number}" for number in range(1, len(prior.per_experiment) + 1)]
    return {"prior": prior, "pooled": list(zip(names, prior.per_experiment, strict=True))}


@require_safe
def from_tests(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    facts = selectors.production_of(model).facts
    try:
        evidence = prior_exports.evidence_of(model)
    except InputError as error:
        return render(request, "tests/prior.html", {"model": model, "too_many": error.problems})
    tested = [
        test
        for test in evidence.tests
        if len(test.channels) == 1 and test.channels[0] in (facts.channels or test.channels)
    ]
    channel = request.GET.get("channel") or (tested[0].channels[0] if tested else "".join(facts.channels[:1]))
    quantities = {test.quantity for test in tested if test.channels == (channel,)}
    only_partial = quantities and not quantities & {"CONTRIBUTION", "ROAS"}
    defaults = {"parameter": "mroi_m" if only_partial else "roi_m", "se_widening": "1"}
    form = PriorForm(defaults | request.GET.dict() | {"channel": channel}, facts.channels)
    context: dict[str, Any] = {
        "model": model,
        "form": form,
        "currency": facts.currency,
        "has_tests": bool(evidence.tests or evidence.left_out),
        "tables": [(key, tool.title, prior_exports.lift_table(model, key, evidence)) for key, tool in TOOLS.items()],
    }
    if form.is_valid():
        try:
            context |= _shown(prior_exports.prior_from_tests(model, **form.cleaned_data, evidence=evidence))
        except InputError as error:
            context["refusal"] = error.problems
    return render(request, "tests/prior.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def from_figures(request: HttpRequest, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    facts = selectors.production_of(model).facts
    form = FiguresForm(request.POST if request.method == "POST" else None, facts.channels)
    context: dict[str, Any] = {"model": model, "form": form, "currency": facts.currency}
    if form.is_valid():
        try:
            context |= _shown(form.prior())
        except InputError as error:
            context["refusal"] = error.problems
    return render(request, "tests/prior_figures.html", context)


@require_safe
def table(request: HttpRequest, name: str, tool: str, kind: str) -> FileResponse:
    model = access.get_model(request.user, name)
    try:
        content = prior_exports.lift_table_file(prior_exports.lift_table(model, tool), kind)
    except InputError as error:  # the page offers no link to such a table
        raise Http404(str(error)) from None
    return table_file(content, f"{model.name}-{tool}", kind)


urlpatterns = [
    path("models/<str:name>/priors/", from_tests, name="prior"),
    path("models/<str:name>/priors/figures/", from_figures, name="prior_from_figures"),
    path("models/<str:name>/priors/<slug:tool>.<slug:kind>", table, name="lift_table"),
]
