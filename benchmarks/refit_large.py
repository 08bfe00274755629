"""A large geo model, fitted from its rows and then refitted: python -m benchmarks.refit_large [210x156x10]"""

import resource
import sys
import time

from benchmarks.refit import new_test, print_row
from benchmarks.refit_rows import simulate
from calibration.core.admission import admit
from calibration.core.mmm.default import default_channel, default_model
from calibration.core.mmm.model import Calendar, Mmm, Outcome
from calibration.core.options import CycleOptions, Run
from calibration.core.pipeline import run_cycle
from calibration.core.state import Imported


def simulated_model(geos: int, weeks: int, channels: int) -> Mmm:
    rows = simulate(geos, weeks, channels)
    return default_model(
        outcome=Outcome("revenue", "USD"),
        currency="USD",
        calendar=Calendar(rows.first, 7, weeks, 0, weeks),
        geos=tuple(f"geo_{geo}" for geo in range(geos)) if geos > 1 else (),
        observed=rows.outcome,
        channels=[default_channel(f"channel_{c}", spend) for c, spend in enumerate(rows.spend)],
        controls={f"control_{k}": control for k, control in enumerate(rows.controls)},
    )


def report(step: str, began: float, diagnostics: dict[str, float | None]) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    figures = [f"{diagnostics[name]:.4g}" for name in ("rhat", "parameter_rhat", "bulk_ess", "tail_ess", "tries")]
    print_row([step, f"{time.perf_counter() - began:.1f}", *figures, f"{peak:.2f}"])


def main(size: str = "210x156x10") -> None:
    model = simulated_model(*map(int, size.split("x")))
    print_row([size, "Seconds", "R-hat", "Of parameters", "Bulk ESS", "Tail ESS", "Tries", "Peak GB"], heading=True)
    began = time.perf_counter()
    state, imported = admit(Imported(model, None, "simulated"), Run())
    report("Import and first fit", began, imported.diagnostics)
    test, began = new_test(state, as_prior=False)[0], time.perf_counter()
    (result,) = run_cycle(state, [test], CycleOptions("R2"), Run())[1].tests
    if result.route != "R2":
        raise SystemExit(f"The refit fell back: {result.attempts}")
    report("R2 cycle", began, result.attempts[-1].diagnostics)


if __name__ == "__main__":
    main(*sys.argv[1:])
