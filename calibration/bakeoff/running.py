"""Runs the replications that a results file does not hold yet."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from calibration.bakeoff.peer import PEER_REPLICATIONS, PEER_STUDY, run_peer
from calibration.bakeoff.results import Replication, append_result, read_results
from calibration.bakeoff.studies import STUDIES, Case, Setting
from calibration.core.errors import InputError, unknown

REPLICATIONS = 300
MOST_REPLICATIONS = 10_000
STUDY_NAMES = (*STUDIES, PEER_STUDY)


def run_bakeoff(
    path: Path,
    seed: int,
    only: Sequence[str] = (),
    replications: int | None = None,
    peer_python: Path | None = None,
    report: Callable[[Replication], None] = lambda result: None,
) -> list[Replication]:
    """The results asked for, old and new. Studies advance together, so a stopped run has some of each."""
    if seed < 0 or not (replications is None or 1 <= replications <= MOST_REPLICATIONS):
        raise InputError(f"the seed cannot be negative, and replications run from 1 to {MOST_REPLICATIONS:,}.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"results need a file in an existing folder, not {path}.")
    defaults = dict.fromkeys(STUDIES, REPLICATIONS) | {PEER_STUDY: PEER_REPLICATIONS}
    for name in only:
        if name not in defaults:
            raise InputError(unknown("study", name, defaults))
    if PEER_STUDY in only and not peer_python:
        raise InputError(f"the {PEER_STUDY} study needs --peer-python, an interpreter that has PyMC-Marketing.")
    names = only or (STUDY_NAMES if peer_python else STUDIES)
    counts = {name: replications or defaults[name] for name in names}

    results = [r for r in read_results(path) if r.seed == seed and r.number < counts.get(r.study, 0)]
    done = {(result.study, result.number) for result in results}
    missing = {name: [n for n in range(count) if (name, n) not in done] for name, count in counts.items()}
    peer_numbers = missing.pop(PEER_STUDY, [])
    for result in chain(run_peer(peer_python, seed, peer_numbers) if peer_python else (), _run_own(seed, missing)):
        append_result(path, result)
        results.append(result)
        report(result)
    return results


def _run_own(seed: int, missing: dict[str, list[int]]) -> Iterator[Replication]:
    for number in sorted(set(chain(*missing.values()))):
        cases: dict[Setting, Case] = {}
        for name in (name for name, numbers in missing.items() if number in numbers):
            study = STUDIES[name]
            case = cases.setdefault(study.setting, Case(study.setting, seed, number))
            try:
                trials = (case.bench.uncalibrated(), *(study.trials(case) if study.trials else ()))
                flags = study.flags(case) if study.flags else {}
            except InputError as refusal:
                yield Replication(study=name, seed=seed, number=number, failure=str(refusal))
            else:
                yield Replication(study=name, seed=seed, number=number, trials=trials, flags=flags)
