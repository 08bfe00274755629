from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path


def home(request: HttpRequest, name: str = "") -> HttpResponse:
    return render(request, "base.html")


urlpatterns = [path("", home, name="home"), path("models/<str:name>/", home, name="model")]
