"""Reading an uploaded model, to import it or only to see what is understood of it."""

from typing import Annotated

from django.core.files.uploadedfile import UploadedFile
from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, Input, operation
from calibration.api.wire import Settings, path_of
from calibration.core.errors import InputError
from calibration.core.state import Imported
from calibration.formats.models.choices import ModelChoices
from calibration.formats.models.limits import UPLOAD_BYTES
from calibration.formats.models.preview import ModelPreview, preview_of
from calibration.management.base import settings_from
from calibration.models import Job, User
from calibration.services import imports, model_uploads


class ModelFile(Input, frozen=True, kw_only=True):
    file: UploadedFile
    set: Settings = ()


class ModelUpload(ModelFile, frozen=True, kw_only=True):
    name: str
    contains: Annotated[tuple[str, ...], Meta(description="Ids of the tests that are inside the model already.")] = ()
    restricted: Annotated[
        bool, Meta(description="Show a new model to its uploader alone, until members are added.")
    ] = False


def _read(form: ModelFile, name: str = "", user: User | None = None) -> Imported:
    choices = ModelChoices.from_settings(settings_from(form.set))
    return model_uploads.read_upload(path_of(form.file), form.file.name or "", choices, name, user)


def request_upload(form: ModelUpload, user: User) -> Job:
    name = imports.check_name(form.name, user)
    if form.restricted and access.visible_models(user).filter(name=name, restricted=False).exists():
        raise InputError(f"'{name}' exists and is open to everyone. A lead can restrict it on its Access page.")
    members: list[User] | None = [] if form.restricted else None
    label = form.file.name or ""
    imported = _read(form, name, user)
    return imports.request_import(name, imported, user=user, label=label, contains=form.contains, members=members)


class Preview(Endpoint):
    tag = "Models"
    largest_upload = UPLOAD_BYTES

    @operation("Preview a model file", form=ModelFile, returns=ModelPreview, roles=access.UPLOADERS)
    def post(self, request: Request, form: ModelFile) -> ModelPreview:
        """Nothing is stored."""
        return preview_of(_read(form))


urlpatterns = [path("model-preview/", Preview.as_view(), name="model_preview")]
