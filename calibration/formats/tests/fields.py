"""The columns of the test table. Forms, questions, the template and the column mapping are all made from these."""

from typing import Literal

from calibration.core.base import Frozen
from calibration.formats.sheets.cells import key_of


class Field(Frozen, frozen=True):
    name: str
    label: str
    help: str
    kind: Literal["text", "number", "date", "choice"] = "text"
    choices: dict[str, str] = {}  # value: label
    lookalikes: str = ""  # headings that may mean this; they are suggested, never assumed


DESIGNS = {
    "user_randomized": "People were randomized",
    "geo_randomized": "Geos were randomized",
    "quasi_experiment": "Matched markets, synthetic control or difference in differences",
    "brand_lift": "Brand lift survey",
    "attribution": "Attribution (will be set aside)",
    "pre_post": "Before and after, with no control (will be set aside)",
    "observational": "Observational (will be set aside)",
    "model_output": "Another model's output (will be set aside)",
}
QUANTITIES = {
    "CONTRIBUTION": "Contribution: what the spend brought, against no spend",
    "ROAS": "ROAS: that contribution for each unit of spend",
    "INTERVAL_LIFT": "Lift: the signed effect of raising or cutting spend",
    "MROAS": "Marginal ROAS: that lift for each unit of the change",
}
BASES = {
    "total": "A total over the whole window",
    "per_period": "An average for each period of the model",
    "per_week": "An average for each week",
    "per_day": "An average for each day",
    "relative": "A share of the baseline",
}
TREATMENTS = {
    "go_dark": "Ads were switched off",
    "holdback": "Ads ran, and the control had none",
    "change": "Spend was raised or partly cut",
}
# Other names for a choice that can mean nothing else.
SYNONYMS = {
    "userrandomised": "user_randomized",
    "georandomised": "geo_randomized",
    "matchedmarket": "quasi_experiment",
    "matchedmarkets": "quasi_experiment",
    "syntheticcontrol": "quasi_experiment",
    "differenceindifferences": "quasi_experiment",
    "did": "quasi_experiment",
    "iroas": "ROAS",
    "roi": "ROAS",
    "mroi": "MROAS",
    "marginalroas": "MROAS",
    "weekly": "per_week",
    "daily": "per_day",
    "heavyup": "change",
}

_TABLE = (
    Field("test_id", "Test id", "Your name for the test.", lookalikes="id test testname study studyname experiment"),
    Field(
        "channel",
        "Channel",
        "As the model names it. Join several with +.",
        lookalikes="channels media medium platform kanal canal",
    ),
    Field("design", "Design", "How the control was formed.", "choice", DESIGNS, "method methodology testtype"),
    Field(
        "quantity",
        "What was measured",
        "Contribution and ROAS are positive when ads help.",
        "choice",
        QUANTITIES,
        "estimand measure",
    ),
    Field(
        "start",
        "First day",
        "When the change in spend began.",
        "date",
        lookalikes="startdate from begin beginn début datedebut",
    ),
    Field("end", "Last day", "When it ended, before any cool-down.", "date", lookalikes="enddate to until ende fin"),
    Field(
        "cooldown_days",
        "Cool-down days",
        "Days measured after the flight.",
        "number",
        lookalikes="cooldown postperiod nachlauf",
    ),
    Field("arm", "Arm", "Rows that share an id and differ here are one test.", lookalikes="arms cell variant"),
    Field(
        "estimate",
        "Estimate",
        "The test's result.",
        "number",
        lookalikes="lift uplift effect incremental incrementalrevenue incrementalsales result ergebnis effekt effet",
    ),
    Field(
        "se",
        "Standard error",
        "Or give an interval, or a p-value.",
        "number",
        lookalikes="standarderror stderr stderror sd sigma standardfehler erreurtype",
    ),
    Field("ci_low", "Interval from", "The lower bound.", "number", lookalikes="lower low lowerbound cilower lowerci"),
    Field("ci_high", "Interval to", "The upper bound.", "number", lookalikes="upper high upperbound ciupper upperci"),
    Field(
        "ci_level",
        "Interval level",
        "The share between the bounds, such as 90%.",
        "number",
        lookalikes="level confidencelevel",
    ),
    Field("p_value", "p-value", "Two-sided.", "number", lookalikes="p pval pwert"),
    Field("basis", "Basis", "What the estimate and its error cover.", "choice", BASES),
    Field(
        "spend",
        "Usual spend",
        "The business-as-usual total in the tested geos over the flight.",
        "number",
        lookalikes="cost costs budget investment totalspend mediaspend kosten ausgaben coût dépenses",
    ),
    Field(
        "spend_change",
        "Change in spend",
        "A signed total, or a share such as -30%.",
        "number",
        lookalikes="change deltaspend spenddelta incrementalspend",
    ),
    Field(
        "geos",
        "Tested geos",
        "Join names with |, or write all for the whole market.",
        lookalikes="geo region regions market markets location locations dma dmas testgeos treatedgeos",
    ),
    Field("control_geos", "Control geos", "Join names with |.", lookalikes="control controls controlmarkets"),
    Field(
        "geo_share",
        "Share of the market",
        "How much of it the tested geos are. A national model needs this.",
        "number",
        lookalikes="marketshare",
    ),
    Field("outcome", "Outcome", "Blank is the model's.", lookalikes="kpi metric"),
    Field("unit", "Unit", "Of the outcome. Blank is the model's."),
    Field("currency", "Currency", "Of the spend, such as EUR. Blank is the model's.", lookalikes="währung devise"),
    Field("baseline", "Baseline", "The outcome in these geos over the window, without the change.", "number"),
    Field("placement", "Placement", "Where only a part of the channel was tested."),
    Field("placement_share", "Placement's share", "Of the channel's spend.", "number"),
    Field("category", "Category", "For a channel that the model lacks."),
    Field("control_se", "Control's standard error", "Where several arms share one control.", "number"),
    Field("se_widening", "Widening", "A factor of 1 or more on the standard error.", "number", lookalikes="widening"),
    Field("df", "Degrees of freedom", "Of the estimate's t distribution.", "number", lookalikes="dof"),
    Field(
        "treatment",
        "What the test did",
        "Says how to read a lift that is treated minus control.",
        "choice",
        TREATMENTS,
    ),
    Field("measured_until", "Last day measured", "In place of the cool-down days.", "date"),
)
_DIFF_DIFF = (
    Field("scale", "Scale", "From the average effect to the total, such as treated units times periods.", "number"),
    Field("estimator", "Estimator", "Its class name. ImputationDiD and TwoStageDiD allow a scale of auto."),
)

COLUMNS = tuple(field.name for field in _TABLE)
FIELDS = {field.name: field for field in (*_TABLE, *_DIFF_DIFF)}
FIELD_BY_KEY = {key_of(name): name for name in FIELDS}
