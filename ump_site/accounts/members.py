"""The page that restricts a model to named members."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from calibration import access
from calibration.models import MarketingModel, Role, User
from calibration.services.members import set_members


class MemberChoices(forms.ModelMultipleChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return f"{obj.username} ({obj.role if obj.is_active else 'deactivated'})"


class MembersForm(forms.Form):
    restricted = forms.BooleanField(label="Only members see this model", required=False)
    members = MemberChoices(User.objects.none(), required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, model: MarketingModel, user: User) -> None:
        current = model.members.all()
        super().__init__(data, initial={"restricted": model.restricted, "members": [*current, user]})
        self.user = user
        people = User.objects.filter(Q(is_active=True) | Q(pk__in=current)).order_by("username")
        self.fields["members"].queryset = people  # type: ignore[attr-defined]

    def clean_members(self) -> Any:
        if self.cleaned_data["restricted"] and self.user not in self.cleaned_data["members"]:
            raise forms.ValidationError("Keep yourself among the members. A lead can remove you.")
        return self.cleaned_data["members"]


def members(request: Any, name: str) -> HttpResponse:
    model = access.get_model(request.user, name)
    # An analyst who restricted a model at its upload must be able to let a lead in.
    editors = (Role.LEAD,) if not model.restricted or access.viewers(model).filter(role=Role.LEAD) else access.UPLOADERS
    if request.method == "POST":
        access.require_role(request.user, *editors)
    form = MembersForm(request.POST if request.method == "POST" else None, model, request.user)
    if form.is_valid():
        set_members(model, list(form.cleaned_data["members"]), form.cleaned_data["restricted"], request.user)
        messages.success(request, "Saved who sees this model.")
        return redirect("members", model.name)
    context = {"model": model, "form": form, "may_edit": request.user.role in editors}
    return render(request, "accounts/members.html", context)
