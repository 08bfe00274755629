import pytest

from calibration.formats.models import preview
from tests.formats.models.files import SAVED, read


def test_a_large_model_is_previewed_from_some_of_its_draws(monkeypatch):
    imported = read(SAVED / "geo_hierarchical.nc")
    whole = preview.preview_of(imported)
    monkeypatch.setattr(preview, "CURVE_POINTS", 1)
    thinned = preview.preview_of(imported)
    assert (whole.is_approximate, thinned.is_approximate, thinned.facts.draws) == (False, True, 1000)
    for name, figures in whole.channels.items():
        assert thinned.channels[name].roas.mean == pytest.approx(figures.roas.mean, abs=figures.roas.sd / 2)


@pytest.mark.parametrize(("name", "tier"), [("with_lift.nc", "A"), ("linear_varying.nc", "B")])
def test_the_expected_tier_follows_from_the_obstacles(name, tier):
    assert preview.preview_of(read(SAVED / name)).tier == tier
