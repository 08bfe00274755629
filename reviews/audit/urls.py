from django.urls import path

from reviews.audit.views import evidence, history, log

urlpatterns = [
    path("log/", log.log, name="log"),
    path("verify/", log.verify, name="verify"),
    path("models/<str:name>/history/", history.history, name="history"),
    path("models/<str:name>/history/returns/", history.returns_across_versions, name="history_returns"),
    path("models/<str:name>/history/compare/", history.compare, name="compare"),
    path("models/<str:name>/versions/<int:number>/evidence/", evidence.report, name="evidence_pack"),
    path("models/<str:name>/versions/<int:number>/evidence.zip", evidence.download, name="evidence_zip"),
]
