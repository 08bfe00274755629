"""Asking for a model to be imported, or refreshed under its name."""

import unicodedata
from collections.abc import Sequence

from django.db.models import Q, Value
from django.db.models.functions import Lower
from msgspec.structs import replace

from calibration import access, selectors, storage
from calibration.core.errors import InputError
from calibration.core.mmm.model import Mmm
from calibration.core.state import Imported
from calibration.models import Job, MarketingModel, User
from calibration.orders import Order, Upload
from calibration.services import jobs

LONGEST_NAME = 100
LONGEST_TEST_ID = 200
MOST_DECLARED_TESTS = 10_000


def check_name(name: str, user: User | None) -> str:
    """The name as it is stored. It is part of every address of the model, and can never be changed."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name.strip("."):
        raise InputError("Give the model a name.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"A model's name has at most {LONGEST_NAME} characters.")
    if not name.isprintable() or "/" in name or "\\" in name:
        raise InputError("A model's name cannot hold a slash or a control character.")
    for model in MarketingModel.objects.alias(lowered=Lower("name")).filter(lowered=Lower(Value(name))):
        if not access.can_see(user, model):
            raise InputError(f"The name '{name}' cannot be used. Choose another.")
        if model.name != name:
            raise InputError(
                f"There is a model called '{model.name}'. Spell it so to refresh it, or choose another name."
            )
    return name


def request_import(
    name: str,
    imported: Imported,
    *,
    user: User | None,
    label: str = "",
    contains: Sequence[str] = (),
    members: Sequence[User] | None = None,
    wake: bool = True,
) -> Job:
    """`contains` names the tests that are inside the model already. An existing name makes it a refresh.

    With `members`, a new model is restricted to them and its uploader from its first moment.
    """
    access.require_role(user, *access.UPLOADERS)
    name = check_name(name, user)
    model = MarketingModel.objects.filter(name=name).first()
    declared = _declared_ids(contains, model)
    listed = (*imported.declared, *(entry.test.test_id for entry in imported.absorbed))
    may_refit = isinstance(imported.model, Mmm) and imported.model.specification is not None
    unfitted = may_refit and imported.draws is None
    digest = storage.hold(imported, name) if unfitted else storage.save_state(imported)
    upload = Upload(digest, label, tuple(id_ for id_ in declared if id_ not in listed), listed, held=unfitted)
    queue = Job.Queue.REFIT if may_refit else Job.Queue.QUICK
    member_ids = None if members is None else tuple(member.pk for member in (*members, user) if member)
    order = Order(upload=upload, members=member_ids)
    return jobs.submit(Job.Kind.IMPORT, queue, order, user=user, model=model, name=name, wake=wake)


def kept(upload: Upload) -> Upload:
    """The upload among the history's files, now that it makes a version."""
    if not upload.held:
        return upload
    return replace(upload, imported=storage.save_state(storage.load_held(upload.imported)), held=False)


def release_rows(job: Job) -> None:
    """Remove the rows that were held for a job, once they are in the history or have proved unusable."""
    upload = job.order.upload
    if not (upload and upload.held):
        return
    sharing = Job.objects.filter(model_name=job.model_name, order_json__contains=upload.imported)
    settled = sharing.filter(Q(status=Job.Status.DONE) | Q(bad_input=True), pk=job.pk)
    if settled.exists() and not sharing.filter(status__in=Job.ACTIVE).exists():
        storage.release(upload.imported)


def _declared_ids(typed: Sequence[str], model: MarketingModel | None) -> list[str]:
    """In the library's spelling: a test declared under another would be applied a second time."""
    test_ids = [test_id.strip() for test_id in typed if test_id.strip()]
    if len(test_ids) > MOST_DECLARED_TESTS:
        raise InputError(f"A model can be said to hold at most {MOST_DECLARED_TESTS:,} tests.")
    if any(len(test_id) > LONGEST_TEST_ID or not test_id.isprintable() for test_id in test_ids):
        raise InputError(f"A test's id has at most {LONGEST_TEST_ID} characters, and no control character.")
    known: list[str] = []
    if model and test_ids:
        known += selectors.current_tests(model).values_list("test_id", flat=True)
        known += selectors.production_of(model).summary.absorbed_tests
    spelled = {test_id.casefold(): test_id for test_id in known} | {test_id: test_id for test_id in known}
    return list(dict.fromkeys(spelled.get(id_) or spelled.get(id_.casefold(), id_) for id_ in test_ids))
