from django.urls import include, path

from reviews.views import decisions, queue, revisions, versions

of_a_version = [
    path("", versions.show, name="version"),
    path("review/", versions.show, name="review"),
    path("decide/", decisions.decide, name="decide"),
    path("revise/", revisions.revise, name="revise"),
    path("ticks/", decisions.tick, name="tick"),
    path("comments/", decisions.comment, name="comment"),
    path("assignee/", decisions.assign, name="assign"),
]

urlpatterns = [
    path("reviews/", queue.queue, name="queue"),
    path("", include("reviews.audit.urls")),
    path("models/<str:name>/versions/<int:number>/", include(of_a_version)),
]
