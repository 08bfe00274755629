"""Settings. The defaults are the embedded store on loopback; docs/operations.md lists what changes them."""

import os
from datetime import timedelta
from pathlib import Path

from ump_site import environment as env

DATA_DIR = env.data_dir()
DEBUG = env.flag("UMP_DEBUG")
SECRET_KEY = env.text("UMP_SECRET_KEY") or env.stored_secret(DATA_DIR / "secret_key")

INSTALLED_APPS = [
    "calibration",
    "reviews",
    "ump_site",
    "ump_site.accounts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "rest_framework",
    "rest_framework_api_key",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "ump_site.monitoring.probes.answer_probes",
    "ump_site.monitoring.request_log.log_requests",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "calibration.api.errors.errors_as_json",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "ump_site.request_size.limit_forms",
    "django.middleware.csrf.CsrfViewMiddleware",  # it reads the body, so it follows the two that refuse unread
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "ump_site.urls"
WSGI_APPLICATION = "ump_site.wsgi.application"
TIME_ZONE = env.text("UMP_TIME_ZONE", "UTC")
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [env.project_folder("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

# Data

DATABASES = {"default": env.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # a form has a field for each test, geo or member
MEDIA_ROOT = Path(env.text("UMP_FILES_DIR", str(DATA_DIR / "files"))).resolve()
STORAGES = {
    "default": env.file_storage(),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# Our matrices are small, and each job has a process of its own: more threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# numba keeps compiled kernels beside the source, which a system-wide install cannot write to.
if not os.access(env.PACKAGE_DIR, os.W_OK):
    os.environ.setdefault("NUMBA_CACHE_DIR", str(DATA_DIR / "numba"))

# Static files

STATIC_URL = "/static/"
STATICFILES_DIRS = [env.project_folder("static"), ("plotly", env.installed_folder("plotly") / "package_data")]
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False

# Address and transport security

_url = env.public_url()
_https = _url.scheme == "https"
UMP_URL = _url.geturl()
ALLOWED_HOSTS = [_url.hostname, "localhost", "127.0.0.1", "[::1]", *env.words("UMP_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = [UMP_URL]
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
UMP_PROXY_COUNT = env.number("UMP_PROXY_COUNT", 1 if _https else 0)
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],  # Plotly's "save as PNG"
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

# Accounts

AUTH_USER_MODEL = "calibration.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
PASSWORD_RESET_TIMEOUT = 2 * 3600
SESSION_COOKIE_AGE = 3600 * env.number("UMP_SESSION_HOURS", 24)

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_CLIENT_IP_CALLABLE = "ump_site.accounts.throttling.client_address"
AXES_LOCKOUT_CALLABLE = "ump_site.accounts.throttling.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

UMP_OIDC_ISSUER = env.text("UMP_OIDC_ISSUER")
UMP_OIDC_CLIENT_ID = env.text("UMP_OIDC_CLIENT_ID")
UMP_OIDC_CLIENT_SECRET = env.text("UMP_OIDC_CLIENT_SECRET")
UMP_OIDC_TRUST_EMAIL = env.flag("UMP_OIDC_TRUST_EMAIL")

# Mail

EMAIL_HOST = env.text("UMP_SMTP_HOST")
EMAIL_PORT = env.number("UMP_SMTP_PORT", 587)
EMAIL_HOST_USER = env.text("UMP_SMTP_USER")
EMAIL_HOST_PASSWORD = env.text("UMP_SMTP_PASSWORD")
EMAIL_USE_SSL = EMAIL_PORT == 465
EMAIL_USE_TLS = not EMAIL_USE_SSL and env.flag("UMP_SMTP_STARTTLS", default=True)
EMAIL_TIMEOUT = 10
EMAIL_BACKEND = f"django.core.mail.backends.{'smtp' if EMAIL_HOST else 'dummy'}.EmailBackend"
DEFAULT_FROM_EMAIL = env.text("UMP_MAIL_FROM", f"ump@{_url.hostname}")
UMP_MAIL_ENABLED = bool(EMAIL_HOST)

# Jobs

UMP_CELERY_APP = "ump_site.celery.app"
UMP_BROKER_URL = env.broker(DATA_DIR)
UMP_JOB_LEASE_SECONDS = env.number("UMP_JOB_LEASE_SECONDS", 60)
UMP_JOB_MAX_ATTEMPTS = env.number("UMP_JOB_MAX_ATTEMPTS", 3)
UMP_SWEEP_SECONDS = env.number("UMP_SWEEP_SECONDS", 10)

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "ump_site.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_SCHEMA_CLASS": "calibration.api.schema.OperationSchema",
    "DEFAULT_THROTTLE_RATES": {"user": f"{env.number('UMP_API_REQUESTS_PER_MINUTE', 3000)}/minute"},
}
SPECTACULAR_SETTINGS = {
    "TITLE": "UMP",
    "DESCRIPTION": "Calibration review for marketing mix models.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DEFAULT_GENERATOR_CLASS": "calibration.api.schema.Generator",
    "POSTPROCESSING_HOOKS": [],
    "SORT_OPERATIONS": False,
}

# Logs go to standard error, so that a command's standard output holds its result alone.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"default": env.log_formatter()},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "default"}},
    "root": {"handlers": ["stderr"], "level": env.choice("UMP_LOG_LEVEL", ["WARNING", "DEBUG", "INFO", "ERROR"])},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        "django.request": {"level": "ERROR"},  # ump.request already has a line for each refusal
        "celery": {"level": "WARNING"},
        "gunicorn.error": {"propagate": True, "level": "NOTSET"},
        "gunicorn.access": {"propagate": False, "level": "WARNING"},
    },
}
