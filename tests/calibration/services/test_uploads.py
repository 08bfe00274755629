from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import Http404
from django.utils import timezone

from calibration.models import StagedUpload
from calibration.services import uploads


def test_a_staged_file_is_its_uploaders_alone_until_it_is_swept(own_files, analyst, lead):
    old, new = (uploads.stage(SimpleUploadedFile("Tests ü.csv", content), analyst) for content in (b"old", b"new"))
    with pytest.raises(Http404):
        uploads.get_staged(lead, old.pk)
    StagedUpload.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(days=2))
    uploads.discard_old()
    assert not default_storage.exists(old.storage_name)
    with uploads.local_copy(uploads.get_staged(analyst, new.pk)) as path:
        assert (path.read_bytes(), StagedUpload.objects.get().label) == (b"new", "Tests ü.csv")
