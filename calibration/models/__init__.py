"""The tables. Rules live in `calibration.services`; nothing here has side effects."""

from calibration.models.base import AppendOnly, Sealable
from calibration.models.history import LogEntry, ProductionChange
from calibration.models.jobs import Job
from calibration.models.lift_tests import ColumnMapping, LiftTest
from calibration.models.marketing import MarketingModel, OpenRequest
from calibration.models.plans import PlannedTest
from calibration.models.uploads import StagedUpload
from calibration.models.users import Role, User
from calibration.models.versions import Record, Standing, Version, VersionTest

__all__ = [
    "AppendOnly",
    "ColumnMapping",
    "Job",
    "LiftTest",
    "LogEntry",
    "MarketingModel",
    "OpenRequest",
    "PlannedTest",
    "ProductionChange",
    "Record",
    "Role",
    "Sealable",
    "StagedUpload",
    "Standing",
    "User",
    "Version",
    "VersionTest",
]
