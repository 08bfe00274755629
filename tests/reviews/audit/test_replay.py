import io
import json

import pytest
from django.core.management import CommandError, call_command
from msgspec.structs import replace

from calibration import triggers
from calibration.core.options import Adjustment, CycleOptions
from calibration.models import LogEntry, Record
from calibration.models.base import to_json
from calibration.services import policies, runner
from reviews import services
from reviews.audit.agreement import compare_cycles, judge
from reviews.audit.replay import replay
from tests import factories


def shifted(record, sds):
    tv = record.channels_after["tv"]
    moved = replace(tv, roas=replace(tv.roas, mean=tv.roas.mean + sds * tv.roas.sd))
    return replace(record, channels_after=record.channels_after | {"tv": moved})


def test_every_kind_of_version_replays_the_same_after_the_policy_has_changed(flagged, lead, add_test, calibrate):
    model = flagged.model
    options = CycleOptions(adjustments={"t1": Adjustment(full_weight=True)})
    services.confirm(runner.run_now(services.revise(flagged, lead, "Sound", options, wake=False).job), lead, "Agreed")
    add_test(model, "sharp", "search", precision=50)
    calibrate(model)
    factories.import_model("brand", factories.small_model(seed=1))
    policies.change_policy(model, {"z_limit": 0.1, "robust_weight": 0.5}, user=lead, reason="Stricter")

    entries = LogEntry.objects.count()
    replays = {version.number: replay(version).agreement for version in model.versions.all()}
    assert {number: found.verdict for number, found in replays.items()} == dict.fromkeys(range(1, 6), "identical")
    assert all(found.compared > 20 for found in replays.values()) and LogEntry.objects.count() == entries


def test_a_record_that_does_not_follow_from_its_inputs_fails_the_command(flagged):
    with triggers.lifted():
        Record.objects.filter(version=flagged).update(cycle_json=to_json(shifted(flagged.record.cycle, 0.01)))
    output = io.StringIO()
    with pytest.raises(CommandError) as failure:
        call_command("replay", "brand", "2", "--json", stdout=output)
    differences = json.loads(output.getvalue())["agreement"]["differences"]
    assert failure.value.returncode == 1 and [found["subject"] for found in differences] == ["tv: ROAS, mean"]


def test_only_the_results_of_a_refit_may_vary(flagged):
    reweighted = flagged.record.cycle
    (test,) = reweighted.tests
    refitted = replace(reweighted, tests=(replace(test, route="R2"),))

    def verdict(stored, replayed):
        return judge(compare_cycles(stored, replayed)).verdict

    assert verdict(reweighted, shifted(reweighted, 0.1)) == "differs"
    assert verdict(refitted, shifted(refitted, 0.1)) == "within_sampling_error"
    assert verdict(refitted, shifted(refitted, 0.3)) == "differs"
    assert verdict(refitted, reweighted) == "differs"
    assert verdict(refitted, replace(refitted, tests=(replace(test, route="R2", z=test.z + 0.01),))) == "differs"
