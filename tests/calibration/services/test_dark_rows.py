import numpy as np
import pytest
from django.urls import reverse

from calibration.core.errors import InputError
from calibration.core.mmm.model import Draws
from calibration.core.state import Imported
from calibration.services import test_results
from tests.core.worlds import WEEKS, one_channel
from tests.factories import make_model

SHEET = """test_id,channel,design,quantity,start,end,estimate,se
lit,tv,geo_randomized,CONTRIBUTION,2024-01-08,2024-02-04,800,100
dark,tv,geo_randomized,CONTRIBUTION,2024-03-11,2024-04-07,800,100
"""


@pytest.fixture
def model(db):
    spend = np.full(WEEKS, 100.0)
    spend[10:14] = 0
    return make_model(imported=Imported(one_channel(spend), Draws({"beta[tv]": np.full((1, 1), 2.0)}), "a test"))


def test_the_upload_page_asks_for_the_dark_row_alone(model, analyst, client_for):
    page = client_for(analyst).post(reverse("upload_tests", args=[model.name]), {"text": SHEET}).text
    assert "The rows are dark over the flight" in page
    assert "set-spend@3" in page and "set-spend@2" not in page


def test_a_holdout_whose_rows_are_dark_is_asked_for_its_spend(model):
    with pytest.raises(InputError, match=r"row 3.*dark.*spend@3="):
        test_results.store(model, test_results.preview(model, SHEET), user=None)
    assert not model.tests.exists()
    entries = test_results.store(model, test_results.preview(model, SHEET, settings={"spend@3": "400"}), user=None)
    assert [entry.test.arms[0].spend for entry in entries] == [None, 400]
