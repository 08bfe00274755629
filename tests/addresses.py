"""Every address that the site answers, filled in for a demo store, so that no new page is left out of a check."""

import re
from urllib.parse import quote

from django.urls import get_resolver

# These take a secret, belong to a sign-on provider, or are read by monitoring.
NOT_VISITED = {"password_reset_confirm", "oidc_login", "oidc_callback", "revoke_token", "metrics", "api:schema"}
NOT_VISITED |= {"preview_model"}  # exists only during an upload, where the main job's journey checks it


def _routes(patterns, prefix="", namespace=""):
    for entry in patterns:
        route = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            yield from _routes(entry.url_patterns, route, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield namespace + entry.name, route


def addresses(name, number, pk=1):
    """URL names and their paths. A route with any other kind of part is a download, and is left out."""
    values = {"name": quote(name), "number": str(number), "pk": str(pk)}
    found = {}
    for view, route in _routes(get_resolver().url_patterns):
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: values.get(part[1], part[0]), route)
        if "<" not in path and view not in NOT_VISITED:
            found[view] = f"/{path}"
    return found
