"""A version's channel figures as a table."""

from collections.abc import Mapping

from calibration.core.record import ChannelFigures, Figure
from calibration.formats.sheets.writing import write_csv, write_xlsx

FIGURES = ("contribution", "roas", "mroas")
HEADER = (
    "channel",
    "spend",
    *(f"{figure}{part}" for figure in FIGURES for part in ("", "_sd", "_low_90", "_high_90")),
    "dependence",
    "trusted",
)


def _cells(figure: Figure | None) -> tuple[float | None, ...]:
    return (None,) * 4 if figure is None else (figure.mean, figure.sd, figure.low, figure.high)


def write_channels(kind: str, channels: Mapping[str, ChannelFigures], about: Mapping[str, str]) -> bytes:
    """`kind` is csv or xlsx. A workbook also says which version the figures are from."""
    rows = [
        (
            name,
            figures.spend,
            *(cell for figure in FIGURES for cell in _cells(getattr(figures, figure))),
            figures.dependence,
            "yes" if figures.trusted else "no",
        )
        for name, figures in channels.items()
    ]
    if kind == "csv":
        return write_csv(HEADER, rows)
    return write_xlsx({"Channels": (HEADER, rows), "About": (("item", "value"), about.items())})
