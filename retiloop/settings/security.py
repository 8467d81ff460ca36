"""Who may sign in, from where, and for how long."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from retiloop import environment as env
from retiloop.proxies import networks
from retiloop.settings.data import DEMO, HOME


def _issuer(text: str) -> str:
    url = urlsplit(text)
    if url.scheme != "https" and not (url.scheme == "http" and url.hostname in env.LOOPBACK):
        raise ValueError("it must start with https://")
    return text.removesuffix("/.well-known/openid-configuration").rstrip("/")


_given_key = env.setting("RETILOOP_SECRET_KEY", env.secret, "")
SECRET_KEY = _given_key or env.stored_secret(HOME / "secret-key")
PUBLIC_URL = env.setting("RETILOOP_URL", env.address, None)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(str(PUBLIC_URL.hostname))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.geturl()]
if PUBLIC_URL and PUBLIC_URL.scheme == "https" and not DEMO:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = PUBLIC_URL.netloc
    # Whoever forges this header only spares themselves the redirect.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
PROXIES = env.setting("RETILOOP_PROXIES", networks, networks(""))

# Cookies ignore the port, so the demo and a real server on one machine need different names.
SESSION_COOKIE_NAME = "retiloop-demo-session" if DEMO else "retiloop-session"
SESSION_COOKIE_AGE = 12 * 60 * 60
IDLE_LIMIT = timedelta(seconds=env.setting("RETILOOP_IDLE_SECONDS", env.positive, 30 * 60))
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "blob:", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

AUTH_USER_MODEL = "annotation.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "annotation.accounts.backend.AccountBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_CLIENT_IP_CALLABLE = "retiloop.proxies.client_address"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "429.html"
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 7 * 24 * 60 * 60
REST_KNOX = {"TOKEN_TTL": timedelta(days=365)}

REQUIRE_TWO_FACTOR = env.setting("RETILOOP_REQUIRE_TWO_FACTOR", env.flag, False) and not DEMO
OTP_TOTP_ISSUER = "Retiloop"

OIDC_ISSUER = env.setting("RETILOOP_OIDC_ISSUER", _issuer, "")
OIDC_CLIENT_ID = env.setting("RETILOOP_OIDC_CLIENT_ID", str, "")
OIDC_CLIENT_SECRET = env.setting("RETILOOP_OIDC_CLIENT_SECRET", str, "")
if OIDC_ISSUER and not (OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
    raise ImproperlyConfigured(
        "RETILOOP_OIDC_ISSUER needs RETILOOP_OIDC_CLIENT_ID and RETILOOP_OIDC_CLIENT_SECRET."
    )
