from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.core.policy import Policy
from calibration.core.state import State
from calibration.core.summary import facts_of
from calibration.formats.priors.lift_tables import lift_table
from calibration.simulation import simulated_model
from tests.formats.tests.reading import one, table


@pytest.mark.parametrize(("first_row", "impressions_per_dollar"), [(0, 50), (10, 200), (30, 125)])
def test_pymc_marketing_gets_impressions_where_its_model_reads_them(first_row, impressions_per_dollar):
    model = simulated_model(weeks=20, draws=8).model
    media = np.repeat([[50_000.0, 200_000.0]], 10, axis=1)
    tv = replace(model.channel("tv"), spend=np.full((1, 20), 1000.0), media=media, media_unit="impressions")
    model = replace(model, channels=(tv,))
    start, end = model.calendar.first_day(first_row), model.calendar.first_day(first_row + 2)
    test = one(table({"start": start, "end": end - timedelta(1), "spend": 2000, "geo_share": 1}))
    found = lift_table("pymc", [test], [], facts_of(State(model, "B", None)), Policy(), lambda: model)
    (row,) = found.rows
    assert (row["x"], row["delta_x"]) == (1000 * impressions_per_dollar, -1000 * impressions_per_dollar)
    assert (row["delta_y"], row["sigma"]) == (-150_000, 30_000)
    assert "impressions" in found.warnings[0]
