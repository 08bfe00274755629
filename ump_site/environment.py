"""Turn environment variables into the pieces of the settings."""

import os
import secrets
import sqlite3
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

PACKAGE_DIR = Path(__file__).resolve().parent


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def flag(name: str, default: bool = False) -> bool:
    value = text(name, "1" if default else "0").lower()
    if value not in {"1", "true", "yes", "on", "0", "false", "no", "off"}:
        raise ImproperlyConfigured(f"{name} must be 1 or 0, not {value!r}.")
    return value in {"1", "true", "yes", "on"}


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def choice(name: str, allowed: list[str]) -> str:
    """One of `allowed`, in any case; the first by default."""
    for option in allowed:
        if option.lower() == text(name, allowed[0]).lower():
            return option
    raise ImproperlyConfigured(f"{name} must be one of {', '.join(allowed)}, not {text(name)!r}.")


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def public_url() -> SplitResult:
    url = urlsplit(text("UMP_URL", "http://127.0.0.1:8000").rstrip("/"))
    if url.scheme not in {"http", "https"} or not url.hostname or url.path:
        raise ImproperlyConfigured("UMP_URL must be a scheme and a host with no path, such as https://ump.example.com.")
    return url


def data_dir() -> Path:
    path = Path(text("UMP_DATA_DIR", "ump-data")).expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"UMP_DATA_DIR: cannot use {path} as a folder ({error.strerror}).") from error
    return path


def stored_secret(path: Path) -> str:
    """The secret kept at `path`. Of several first users, one link succeeds and all read that file."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text()


def database(folder: Path) -> dict[str, Any]:
    common = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if not text("DATABASE_URL"):
        return {**common, **_sqlite(folder / "ump.sqlite3")}
    if urlsplit(text("DATABASE_URL")).scheme not in {"postgres", "postgresql"}:
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Leave it unset for the embedded store.")
    import dj_database_url

    config: dict[str, Any] = {**dj_database_url.parse(text("DATABASE_URL")), **common}
    config.setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
    return config


def _sqlite(path: Path) -> dict[str, Any]:
    # Without recursive triggers, REPLACE would slip past the append-only triggers.
    pragmas = ["recursive_triggers=ON", "synchronous=FULL", f"journal_mode={'WAL' if _wal_is_safe() else 'TRUNCATE'}"]
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }


def _wal_is_safe() -> bool:
    """Earlier releases of SQLite can corrupt a write-ahead log that several processes share."""
    version = sqlite3.sqlite_version_info
    return version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)


def broker(folder: Path) -> str:
    if not text("REDIS_URL", "redis://").startswith(("redis://", "rediss://", "redis+socket://")):
        raise ImproperlyConfigured("REDIS_URL must start with redis://. Leave it unset for the embedded broker.")
    return text("REDIS_URL", f"sqla+sqlite:///{folder / 'broker.sqlite3'}")


def file_storage() -> dict[str, Any]:
    if not text("UMP_S3_BUCKET"):
        return {"BACKEND": "calibration.file_storage.DurableFileStorage"}
    if find_spec("boto3") is None:
        raise ImproperlyConfigured("UMP_S3_BUCKET is set, but UMP was installed without its `s3` extra.")
    return {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": text("UMP_S3_BUCKET"),
            "location": text("UMP_S3_PREFIX"),
            "endpoint_url": text("UMP_S3_ENDPOINT_URL") or None,
            "max_memory_size": 32 * 2**20,
        },
    }


def log_formatter() -> dict[str, Any]:
    if choice("UMP_LOG_FORMAT", ["text", "json"]) == "text":
        return {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}
    return {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": "%(levelname)s %(name)s %(process)s %(message)s",
        "rename_fields": {"levelname": "level", "name": "logger"},
        "timestamp": True,
    }


def project_folder(name: str) -> Path:
    """A wheel carries templates/ and static/ inside this package; a checkout has them beside it."""
    packaged = PACKAGE_DIR / name
    return packaged if packaged.is_dir() else PACKAGE_DIR.parent / name


def installed_folder(package: str) -> Path:
    """Where a package lives, found without importing it."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ImproperlyConfigured(f"The package {package} is not installed.")
    return Path(spec.origin).parent
