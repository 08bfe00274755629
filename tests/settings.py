"""The product's settings on a throwaway store, whatever the developer's environment holds.

With UMP_TEST_DATABASE=postgresql the suite starts its own PostgreSQL and runs on that.
"""

import atexit
import os
import shutil
import tempfile

import dj_database_url

from tests.servers import Postgres

for name in [name for name in os.environ if name.startswith("UMP_") and not name.startswith("UMP_TEST_")]:
    del os.environ[name]
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)
os.environ["UMP_DATA_DIR"] = tempfile.mkdtemp(prefix="ump-tests-")
atexit.register(shutil.rmtree, os.environ["UMP_DATA_DIR"], ignore_errors=True)

from ump_site.settings import *  # noqa: E402, F403
from ump_site.settings import DATA_DIR, DATABASES  # noqa: E402

if os.environ.get("UMP_TEST_DATABASE") == "postgresql":
    server = Postgres()
    atexit.register(server.close)
    DATABASES["default"] = dict(dj_database_url.parse(server.start().url))
else:
    # On a file, as in production: locking and threads behave differently in memory.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
UMP_BROKER_URL = "memory://"
UMP_MAIL_ENABLED = True
