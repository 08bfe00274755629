"""What was understood of an upload, worked out quickly enough to show before anything is fitted or stored."""

from msgspec.structs import replace

from calibration.core.admission import admit
from calibration.core.base import Frozen, Tier
from calibration.core.mmm.model import Draws, Mmm, ReportedModel
from calibration.core.mmm.response import channel_totals
from calibration.core.options import Run
from calibration.core.policy import Policy
from calibration.core.record import ChannelFigures, ModelFacts
from calibration.core.state import Imported, State
from calibration.core.summary import channel_figures, draw_weights, facts_of, training_spend
from calibration.core.weighted import representatives

CURVE_POINTS = 30_000_000  # about a quarter of a second
FEWEST_DRAWS = 50


class ModelPreview(Frozen, frozen=True, kw_only=True):
    source: str
    facts: ModelFacts
    tier: Tier  # at best: Tier A waits for the fit or the reproduction check
    outlook: str
    remarks: tuple[str, ...]
    obstacles: tuple[str, ...]
    channels: dict[str, ChannelFigures]
    is_approximate: bool = False  # the figures come from some of the draws
    listed_tests: tuple[str, ...]  # that an exported bundle says it holds


def preview_of(imported: Imported) -> ModelPreview:
    model, draws = imported.model, imported.draws
    state = State(
        model, "B", draws, log_weights=imported.log_weights, absorbed=imported.absorbed, declared=imported.declared
    )
    shown, facts = state, facts_of(state)
    if not isinstance(model, Mmm):
        record = admit(imported, Run())[1]
        tier, outlook, channels = record.tier, f"{record.tier_reason} {record.next_tier}", record.channels
        facts = replace(facts, curves=_tables_in_words(model))
    elif draws is None:
        tier, outlook = "A", "The model is fitted on import, and stored if the fit passes its diagnostics."
        channels = {c.name: ChannelFigures(training_spend(model, c), None, None, None) for c in model.channels}
    else:
        tier, outlook = _outlook(imported, model, draws)
        shown = _thinned(state)
        totals = channel_totals(model, shown.curves()[1].values, Policy.marginal_step)
        channels = channel_figures(replace(shown, totals=totals), Policy())
    return ModelPreview(
        source=imported.source,
        facts=facts,
        tier=tier,
        outlook=outlook,
        remarks=imported.remarks,
        obstacles=imported.obstacles,
        channels=channels,
        is_approximate=shown is not state,
        listed_tests=state.absorbed_ids,
    )


def _tables_in_words(model: ReportedModel) -> dict[str, str]:
    return {
        channel.name: f"a curve of {len(spend)} points, from {response[0]:,.0f} at a spend of {spend[0]:,.0f} "
        f"to {response[-1]:,.0f} at {spend[-1]:,.0f}"
        for channel in model.channels
        if (spend := channel.curve_spend) is not None and (response := channel.curve_response) is not None
    }


def _outlook(imported: Imported, model: Mmm, draws: Draws) -> tuple[Tier, str]:
    if draws.count == 1:
        return "B", "The curves are point estimates, so a test adjusts its channel's curve."
    if imported.obstacles or model.specification is None:
        return "B", "The model cannot be refitted here, so a test reweights its draws."
    return "A", "On import the model is fitted again. If that does not reproduce it, it is Tier B and says why."


def _thinned(state: State) -> State:
    model, draws = state.curves()
    count = max(CURVE_POINTS // sum(channel.media.size for channel in model.channels), FEWEST_DRAWS)
    if draws.count <= count:
        return state
    picked = representatives(draw_weights(state), count)
    return replace(state, draws=Draws({key: values[picked] for key, values in draws.values.items()}), log_weights=None)
