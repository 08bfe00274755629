"""The calibration handed back: priors, lift tables, tests and versions as files."""

from typing import Annotated, Any, Literal

import msgspec
from django.http import FileResponse
from django.urls import path
from msgspec import Meta
from rest_framework.request import Request

from calibration import access
from calibration.api.base import Endpoint, Input, operation
from calibration.core.roi_prior import Aggregation
from calibration.formats.priors.lift_tables import TOOLS, LiftTable
from calibration.formats.sheets.writing import CONTENT_TYPES
from calibration.services import model_exports, prior_exports, test_results
from calibration.services.prior_exports import PriorExport
from calibration.views.test_library import table_file

TABLE_TYPES = tuple(name.partition(";")[0] for name in CONTENT_TYPES.values())
VERSION_TYPES = tuple(kind.content_type.partition(";")[0] for kind in model_exports.KINDS.values())

Parameter = Literal["roi_m", "mroi_m"]
Figures = float | tuple[float, ...]
VersionKind: Any = Literal[tuple(model_exports.KINDS)]
Tool: Any = Literal[tuple(TOOLS)]


class PriorQuery(Input, frozen=True):
    channel: str
    parameter: Parameter = "roi_m"
    se_widening: Annotated[float, Meta(gt=0)] = 1.0


class PriorFigures(PriorQuery, frozen=True, kw_only=True):
    """Give an incremental outcome with its error, or a diff-diff aggregation with its scale."""

    spend: Figures
    incremental_outcome: Figures | None = None
    incremental_outcome_se: Figures | None = None
    aggregation: Aggregation | None = None
    scale: Figures | Literal["auto"] | None = None


class LiftTableQuery(Input, frozen=True):
    tool: Tool
    kind: Literal["json", "csv", "xlsx"] = "json"


class VersionFileQuery(Input, frozen=True):
    kind: VersionKind = "bundle"


class TableQuery(Input, frozen=True):
    kind: Literal["csv", "xlsx"] = "csv"


class Prior(Endpoint):
    tag = "Exports"

    @operation("Export a prior from tests", query=PriorQuery, returns=PriorExport)
    def get(self, request: Request, name: str, query: PriorQuery) -> PriorExport:
        """The ROI or mROI prior from the channel's admissible tests, with code for Meridian."""
        return prior_exports.prior_from_tests(access.get_model(request.user, name), **msgspec.structs.asdict(query))


class PriorFromFigures(Endpoint):
    tag = "Exports"
    token_scope = "read"

    @operation("Work out a prior from figures", body=PriorFigures, returns=PriorExport)
    def post(self, request: Request, body: PriorFigures) -> PriorExport:
        """Nothing is read or stored."""
        return prior_exports.prior_from_figures(**msgspec.structs.asdict(body))


class LiftTables(Endpoint):
    tag = "Exports"

    @operation("Export a lift table", query=LiftTableQuery, returns=LiftTable, media_types=TABLE_TYPES)
    def get(self, request: Request, name: str, query: LiftTableQuery) -> LiftTable | FileResponse:
        """For PyMC-Marketing or Robyn. As JSON it also says which tests were left out, and why."""
        table = prior_exports.lift_table(access.get_model(request.user, name), query.tool)
        if query.kind == "json":
            return table
        return table_file(prior_exports.lift_table_file(table, query.kind), f"{query.tool}-lift-tests", query.kind)


class TestTable(Endpoint):
    tag = "Exports"

    @operation("Export the tests", query=TableQuery, media_types=TABLE_TYPES)
    def get(self, request: Request, name: str, query: TableQuery) -> FileResponse:
        """Those that are neither corrected nor withdrawn, as a table that imports again."""
        return table_file(test_results.export(access.get_model(request.user, name), query.kind), "tests", query.kind)


class VersionFile(Endpoint):
    tag = "Exports"

    @operation("Export a version", query=VersionFileQuery, media_types=VERSION_TYPES)
    def get(self, request: Request, name: str, number: int, query: VersionFileQuery) -> FileResponse:
        """A bundle that imports again, the draws as NetCDF, or the channel figures as a table."""
        export = model_exports.export_version(access.get_version(request.user, name, number), query.kind)
        return FileResponse(
            export.stream, as_attachment=True, filename=export.file_name, content_type=export.content_type
        )


urlpatterns = [
    path("models/<str:name>/versions/<int:number>/export/", VersionFile.as_view(), name="export_version"),
    path("prior/", PriorFromFigures.as_view(), name="prior_from_figures"),
    path("models/<str:name>/prior/", Prior.as_view(), name="prior"),
    path("models/<str:name>/lift-table/", LiftTables.as_view(), name="lift_table"),
    path("models/<str:name>/tests/export/", TestTable.as_view(), name="export_tests"),
]
