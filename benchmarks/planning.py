"""CPU time of the planning functions, against that of totalling a model's draws, which every fit also does."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from calibration import codec
from calibration.core.admission import admit
from calibration.core.mmm.response import channel_totals
from calibration.core.options import Run
from calibration.core.planning.budget import budget_impact
from calibration.core.planning.design import Design
from calibration.core.planning.forecast import forecast
from calibration.core.planning.response import response_table
from calibration.core.planning.value import rank_tests
from calibration.simulation import simulated_model

SIZES = ((0, 6), (0, 40), (20, 10), (210, 10))  # geos and channels, at 156 weeks and 4,000 draws


def cpu_ms(work: Callable[[], object]) -> str:
    started = time.process_time()
    work()
    return f"{1000 * (time.process_time() - started):,.0f}"


def row(geos: int, channels: int) -> str:
    run = Run()
    state, _ = admit(simulated_model(geos, 156, channels, draws=4000), run)
    model, draws = state.curves()
    table = response_table(state)
    other = replace(table, channels=tuple(replace(c, response=c.response[:10]) for c in table.channels))
    design = Design(channel="tv", change=-0.3, start=model.calendar.training_dates[1] + timedelta(1), weeks=6, se=1e5)
    steps = (
        partial(channel_totals, model, draws.values, run.policy.marginal_step),
        partial(response_table, state),
        partial(budget_impact, other, table, run.policy.budget_bound),
        partial(rank_tests, table, run.policy),
        partial(forecast, state, design, run.policy, run.registry),
    )
    return f"| {geos or 1} | {channels} | {' | '.join(map(cpu_ms, steps))} | {len(codec.encode(table)) / 1e3:,.0f} |"


def main() -> None:
    print("| Geos | Channels | Totals, ms | Response table, ms | Budget, ms | Ranking, ms | Forecast, ms | Table, kB |")
    print("|---" * 8 + "|")
    for geos, channels in SIZES:
        print(row(geos, channels), flush=True)


if __name__ == "__main__":
    main()
