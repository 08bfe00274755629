"""The form for one test, which both adds a test and corrects one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_http_methods

from calibration import access
from calibration.core.errors import InputError, Problem
from calibration.formats.tests.writing import changed_rows
from calibration.models import LiftTest, MarketingModel
from calibration.services import test_results
from calibration.services.test_results import Preview
from calibration.views.test_inputs import input_for
from calibration.views.test_uploads import offer_taken, shown

MAIN = ("test_id", "channel", "design", "quantity", "start", "end", "cooldown_days", "basis")
MORE = ("control_geos", "outcome", "unit", "currency", "placement", "placement_share", "category", "se_widening", "df")
ARM = ("spend", "spend_change", "geos", "geo_share", "estimate", "se")
ARM_MORE = ("ci_low", "ci_high", "ci_level", "p_value", "baseline")


class OneTestForm(forms.Form):
    def __init__(self, data: Any, stored: LiftTest | None) -> None:
        rows = changed_rows(stored.experiment, {}) if stored else [{"basis": "total"}]
        self.arm_count = len(rows)
        self.shared_names = (*MAIN, *MORE, *(["control_se"] if len(rows) > 1 else []))
        self.arm_names = (*(["arm"] if len(rows) > 1 or rows[0].get("arm") else []), *ARM, *ARM_MORE)
        by_arm = {f"{name}_{arm}": row.get(name) for arm, row in enumerate(rows, 1) for name in self.arm_names}
        super().__init__(data, initial=rows[0] | by_arm)
        self.fields |= {name: input_for(name) for name in self.shared_names}
        self.fields |= {key: input_for(key.rpartition("_")[0]) for key in by_arm}
        if stored:
            self.fields["test_id"].disabled = True
            self.fields["reason"] = forms.CharField(
                label="Reason", help_text="It goes in the log.", required=False, widget=forms.Textarea({"rows": 3})
            )

    def rows(self) -> list[dict[str, str]]:
        shared = {name: self.cleaned_data[name] for name in self.shared_names}
        return [
            shared | {name: self.cleaned_data[f"{name}_{arm}"] for name in self.arm_names}
            for arm in range(1, self.arm_count + 1)
        ]

    def show(self, problems: tuple[Problem, ...] | list[Problem]) -> None:
        """Put each problem beside its input."""
        for problem in problems:
            key = next((k for k in (problem.column, f"{problem.column}_{problem.row}") if k in self.fields), None)
            message = problem.message[0].upper() + problem.message[1:]
            if message not in self.errors.get(key or "", ()):
                self.add_error(key, message)

    def sections(self) -> dict[str, Any]:
        def inputs(names: tuple[str, ...], suffix: str = "") -> dict[str, Any]:
            bound = [self[name + suffix] for name in names]
            return {
                "inputs": bound,
                "open": any(field.errors or field.value() not in (None, "", "1") for field in bound),
            }

        main_arm = tuple(name for name in self.arm_names if name not in ARM_MORE)
        arms = range(1, self.arm_count + 1)
        return {
            "main": inputs(MAIN),
            "more": inputs(self.shared_names[len(MAIN) :]),
            "arms": [(inputs(main_arm, f"_{arm}"), inputs(ARM_MORE, f"_{arm}")) for arm in arms],
        }


def _faults(preview: Preview, stored: LiftTest | None) -> list[Problem]:
    lacking = [
        Problem(f"This is needed. {question.why}", row=row, column=question.field)
        for question in preview.reading.questions
        for row in question.rows
    ]
    return [*preview.reading.problems, *lacking, *([] if stored else preview.clashes)]


def _save(request: HttpRequest, model: MarketingModel, preview: Preview, stored: LiftTest | None) -> HttpResponse:
    user = access.signed_in(request)
    if stored:
        row = test_results.correct(stored, preview.reading, request.POST.get("reason", ""), user=user)
        messages.success(request, f"Corrected {row.test_id}.")
        return redirect("test", model.name, row.pk)
    (entry,) = test_results.store(model, preview, user=user)
    assert entry.stored
    messages.success(
        request, f"Added {entry.test.test_id}." if entry.novelty == "new" else "This test was here already."
    )
    return redirect("test", model.name, entry.stored.pk)


@require_http_methods(["GET", "HEAD", "POST"])
@access.role_required(*access.UPLOADERS)
def edit(request: HttpRequest, name: str, pk: int | None = None) -> HttpResponse:
    model = access.get_model(request.user, name)
    stored = None if pk is None else get_object_or_404(model.tests, pk=pk)
    form = OneTestForm(request.POST if request.method == "POST" else None, stored)
    context = {"model": model, "form": form, "stored": stored, "facts": test_results.facts_of(model)}
    if form.is_valid():
        rows = form.rows()
        try:
            preview = test_results.preview_typed(model, rows)
            if faults := _faults(preview, stored):
                raise InputError(*faults)
            if offer_taken(request, model, preview):
                preview = test_results.preview_typed(model, rows)
            context |= shown(model, preview)
            if request.POST.get("store") == context["seen"]:
                return _save(request, model, preview, stored)
        except InputError as error:
            form.show(error.problems)
    return render(request, "tests/form.html", context | form.sections())


urlpatterns = [
    path("models/<str:name>/tests/new/", edit, name="new_test"),
    path("models/<str:name>/tests/<int:pk>/correct/", edit, name="correct_test"),
]
