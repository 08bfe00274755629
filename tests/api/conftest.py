import pytest
from django.core.cache import cache
from rest_framework.test import APIClient

from ump_site.accounts.services import issue_token


class Api(APIClient):
    """Addresses are relative to the API's root, and bodies are JSON unless they hold a file."""

    def __init__(self, user, scopes=("read", "write", "review")):
        super().__init__()
        self.token = issue_token(user, "tests", list(scopes), days=1)
        self.credentials(HTTP_AUTHORIZATION=f"Bearer {self.token}")

    def call(self, method, address, body=None, status=200):
        kind = {} if method == "get" else {"format": "multipart" if body and "file" in body else "json"}
        response = getattr(self, method)(f"/api/v1/{address}", body, **kind)
        assert response.status_code == status, response.content
        return response.json() if response["Content-Type"] == "application/json" else response.getvalue()


@pytest.fixture
def api(db):
    cache.clear()  # of requests counted against the rate limit
    return Api
