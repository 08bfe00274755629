import io
import json
import sys

import pytest
from django.core.management import call_command

from calibration.bakeoff.measures import accuracy, uniformity
from calibration.bakeoff.results import Estimate, Trial, read_results
from calibration.bakeoff.running import run_bakeoff
from calibration.bakeoff.studies import STUDIES
from calibration.bakeoff.summary import summarise
from calibration.core.errors import InputError
from calibration.core.record import Figure


def test_every_study_runs_through_the_pipeline(tmp_path):
    results = run_bakeoff(tmp_path / "results.jsonl", 0, [name for name in STUDIES if name != "wrong-curve"], 1)

    findings = summarise(results)
    assert not findings.failures
    assert {"R1", "R2", "R3", "R4", "R5"} <= {trial.route for result in results for trial in result.trials}
    assert findings.mixture["corrupted"].move.value <= findings.mixture["corrupted"].full_weight_move.value
    assert set(findings.false_flags) == {"|z|", "BH", "BY"}
    assert not findings.interval_lift.passes


def test_a_run_cut_off_mid_line_resumes_to_the_same_results(tmp_path):
    path = tmp_path / "results.jsonl"
    whole = run_bakeoff(path, 3, ["partial-cut"], 2)
    path.write_bytes(path.read_bytes()[:-40])

    printed, progress = io.StringIO(), io.StringIO()
    options = ["--only", "partial-cut", "--replications", "2", "--seed", "3", "--results", path, "--json"]
    call_command("bakeoff", *options, stdout=printed, stderr=progress)

    assert progress.getvalue() == "partial-cut 2\n"
    assert read_results(path) == whole
    assert json.loads(printed.getvalue())["interval_lift"]["coverage"] == summarise(whole).interval_lift.coverage


@pytest.mark.parametrize("content", ["notes", "a,b\n1,2\n"])
def test_another_file_is_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "notes.txt"
    path.write_text(content)
    with pytest.raises(InputError, match="not a file of bake-off results"):
        run_bakeoff(path, 0, ["false-flags"], 1)
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, ["partial_cuts"]), "Did you mean 'partial-cut'"),
        ((0, [], 0), "replications run from 1"),
        ((0, ["peer"]), "needs --peer-python"),
        ((0, ["peer"], 1, sys.executable), "could not fit the model"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        run_bakeoff(tmp_path / "results.jsonl", *arguments)


def test_monte_carlo_error_counts_replications_and_not_trials():
    def trial(mean):
        return Trial(design="", method="R2", roas=Estimate(2.0, Figure(mean, 0.3, mean - 0.5, mean + 0.5)))

    found = accuracy([[trial(2.0)] * 5, [trial(3.0)] * 5], "roas")

    assert (found.bias.value, found.bias.mc_error, found.coverage.value) == pytest.approx((0.5, 0.5, 0.5))
    assert found.rmse.value == pytest.approx(0.5**0.5)


def test_heaped_ranks_are_told_from_uniform_ones():
    even = [(index + 0.5) / 300 for index in range(300)]
    assert uniformity(even).p > 0.99
    assert uniformity([rank**2 for rank in even]).p < 1e-6
