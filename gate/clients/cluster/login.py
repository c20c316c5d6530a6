"""Turns a context into a pool of connections, through the `kubernetes` client and none of its generated APIs."""

import json
import os
import ssl
import subprocess
import sys
import tempfile
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import incluster_config, kube_config
from kubernetes.config.config_exception import ConfigException

from gate.clients.cluster.kubeconfig import Context
from gate.errors import CannotCheck
from policies.redaction import redact


class Login(NamedTuple):
    server: str
    pool: urllib3.PoolManager
    headers: Callable[[], list[tuple[str, str]]]  # a service account's token is read again as it ages
    namespace: str


def log_in(context: Context, connections: int, seconds: float) -> Login:
    settings = Configuration()
    settings.connection_pool_maxsize = connections
    # The client writes keys to files. They are loaded once, here, so that none outlives the login.
    with tempfile.TemporaryDirectory() as folder:
        try:
            namespace = _load(context, settings, folder, seconds)
            tls = _tls(settings)
        except (ConfigException, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            is_plain = str(error).startswith(("File does not exist", "Service "))
            why = str(error) if is_plain else "a certificate, key or token is missing or malformed"
            raise CannotCheck(f"the credentials of the context `{context.name}` cannot be used: {why}") from error
    server = settings.host if "://" in settings.host else f"https://{settings.host}"
    if "proxy-url" not in (context.cluster or {}) and urlsplit(server).hostname in ("localhost", "127.0.0.1", "::1"):
        settings.proxy = None  # as in kubectl
    settings.ssl_ca_cert = settings.cert_file = settings.key_file = None
    pool = RESTClientObject(settings).pool_manager
    pool.connection_pool_kw["ssl_context"] = tls

    def headers() -> list[tuple[str, str]]:
        token = settings.get_api_key_with_prefix("BearerToken")
        return [*([("Authorization", token.strip())] if token else []), *_impersonation(context.user)]

    return Login(server, pool, headers, namespace)


def _load(context: Context, settings: Configuration, folder: str, seconds: float) -> str:
    """Fills in `settings`, and returns the namespace for objects that name none."""
    if context.cluster is None:
        incluster_config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
        with open(os.path.join(os.path.dirname(incluster_config.SERVICE_TOKEN_FILENAME), "namespace")) as file:
            return file.read().strip()
    user = {key: value for key, value in context.user.items() if key not in ("exec", "auth-provider")}
    # The client would renew such a token, and with that spend the refresh token that kubectl keeps in the file.
    provided = context.user.get("auth-provider", {}).get("config") or {}
    if token := provided.get("id-token") or provided.get("access-token"):
        user["token"] = token
    if "exec" in context.user and not user.keys() & {"token", "tokenFile"}:
        user |= _from_plugin(context.user["exec"], context.cluster, seconds)
    config = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": context.cluster}],
        "users": [{"name": "it", "user": user}],
    }
    kube_config.load_kube_config_from_dict(config, "it", settings, False, folder)  # type: ignore[no-untyped-call]
    return context.namespace


def _from_plugin(plugin: dict[str, Any], cluster: dict[str, Any], seconds: float) -> dict[str, str]:
    """The client would wait for a plugin for ever, and go on as nobody when it fails."""
    is_interactive = plugin.get("interactiveMode") != "Never" and os.isatty(0) and sys.stderr.isatty()
    spec: dict[str, Any] = {"interactive": is_interactive}
    if plugin.get("provideClusterInfo"):
        extensions = {one["name"]: one["extension"] for one in cluster.get("extensions", ())}
        spec["cluster"] = {**cluster, "config": extensions.get("client.authentication.k8s.io/exec")}
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    own = {one["name"]: str(one["value"]) for one in plugin.get("env") or ()}
    name = f"the credential plugin `{os.path.basename(plugin['command'])}`"
    try:
        done = subprocess.run(
            [plugin["command"], *map(str, plugin.get("args") or ())],
            env={**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if is_interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if is_interactive else subprocess.PIPE,
            timeout=seconds,
        )
    except OSError as error:
        raise CannotCheck(f"{name} cannot be started: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise CannotCheck(f"{name} did not finish within `--timeout`") from error
    if done.returncode:
        said = " ".join((done.stderr or b"").decode(errors="replace").split())[:300]
        raise CannotCheck(f"{name} failed: {redact(said) or f'exit status {done.returncode}'}")
    try:
        status = json.loads(done.stdout)["status"]
        if status.get("token"):
            return {"token": status["token"]}
        pair = {"client-certificate-data": status["clientCertificateData"], "client-key-data": status["clientKeyData"]}
        return {key: b64encode(text.encode()).decode() for key, text in pair.items()}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CannotCheck(f"{name} printed no credential") from error


def _tls(settings: Configuration) -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not settings.verify_ssl:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings()
    elif settings.ssl_ca_cert:
        tls.load_verify_locations(settings.ssl_ca_cert)
    else:
        tls.load_default_certs()
    if settings.cert_file:
        tls.load_cert_chain(settings.cert_file, settings.key_file, password=b"")
    return tls


def _impersonation(user: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The client drops these, and would then ask as someone else than kubectl does."""
    headers = [(header, user[key]) for key, header in (("as", "User"), ("as-uid", "Uid")) if key in user]
    headers += (("Group", group) for group in user.get("as-groups", ()))
    headers += ((f"Extra-{key}", one) for key, values in user.get("as-user-extra", {}).items() for one in values)
    return [(f"Impersonate-{header}", str(value)) for header, value in headers]
