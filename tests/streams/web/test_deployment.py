"""A full deployment: three brokers, SASL over TLS, a token, and nginx with TLS and a path prefix."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from playwright.sync_api import expect

from tests.browsers import open_page
from tests.streams.web.locators import get_button, get_card, get_metric
from tests.support.kafka import KafkaCluster, find_free_port, wait_until
from tests.support.site import send_request, start_site
from tests.support.topics import create_unique_settings

pytestmark = [pytest.mark.browser, pytest.mark.kafka]

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD, TOKEN = "correct-horse", "0123456789abcdef-test"
NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        location /paperwire/ {{
            proxy_pass {upstream}/;
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


def write_credentials(directory):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (directory / "server.pem").write_bytes(key + certificate.cert_chain_pems[0].bytes())
    (directory / "ca.pem").write_bytes(authority.cert_pem.bytes())
    (directory / "password").write_text(PASSWORD)
    (directory / "token").write_text(f"{TOKEN}\n")


def create_secured_cluster(directory):
    """Return the cluster, not yet started, and the addresses of its SASL_SSL listeners."""
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="{PASSWORD}";'
    cluster = KafkaCluster(
        directory,
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={directory / 'server.pem'}",
        "sasl.enabled.mechanisms=PLAIN",
        f"listener.name.sasl_ssl.plain.sasl.jaas.config={login}",
    )
    addresses = [f"127.0.0.1:{find_free_port()}" for _ in cluster.nodes]
    for node, address in zip(cluster.nodes, addresses, strict=True):
        node.properties.append(
            f"listeners=PLAINTEXT://{node.address},CONTROLLER://127.0.0.1:{node.controller_port},SASL_SSL://{address}"
        )
    return cluster, addresses


@contextmanager
def start_proxy(directory, upstream):
    port = find_free_port()
    (directory / "nginx.conf").write_text(NGINX_CONFIG.format(port=port, upstream=upstream))

    def is_listening():
        assert process.poll() is None
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([NGINX, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(is_listening)
            yield f"https://127.0.0.1:{port}/paperwire/"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def deployment(java, tmp_path_factory):
    if not NGINX:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not on PATH")
    write_credentials(directory := tmp_path_factory.mktemp("deployment"))
    cluster, addresses = create_secured_cluster(directory)
    settings = create_unique_settings(
        "",
        broker=tuple(addresses),
        tls_ca=str(directory / "ca.pem"),
        sasl_mechanism="PLAIN",
        sasl_username="app",
        sasl_password_file=str(directory / "password"),
    )
    with (
        cluster,
        start_site(settings, directory, "--web-token-file", directory / "token", index=True) as worker,
        start_proxy(directory, worker.url) as url,
    ):
        yield SimpleNamespace(cluster=cluster, worker=worker, url=url)


@pytest.fixture
def page(browser):
    credentials = {"username": "anyone", "password": TOKEN}
    with open_page(browser, ignore_https_errors=True, http_credentials=credentials) as page:
        yield page


def test_only_health_and_metrics_are_public(deployment):
    worker = deployment.worker
    assert {send_request(worker, path).status for path in ("/healthz", "/readyz", "/metrics")} == {200}
    for path in "/", "/static/main.js", "/api/operations", "/api/openapi.json", "/v1/projects":
        assert send_request(worker, path).status == 401
        assert send_request(worker, path, headers={"Authorization": f"Bearer {TOKEN}"}).status == 200
    assert TOKEN not in worker.log.read_text()


def test_refused_sign_in_is_a_page(browser, deployment):
    credentials = {"username": "anyone", "password": "wrong"}
    with open_page(browser, ignore_https_errors=True, http_credentials=credentials) as page:
        page.goto(deployment.url)
        expect(page.get_by_role("heading")).to_have_text("Sign-in required")


def test_published_paper_can_be_opened_and_exported(page, deployment):
    page.goto(f"{deployment.url}#/try?title=Speech+recognition")
    get_button(page, "Publish to the stream").click()
    page.get_by_role("link", name="Open the paper").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Speech recognition")
    page.get_by_role("link", name="Papers on").first.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "Speech recognition" in download.value.path().read_text()


def test_broker_outage_shows_no_answer_and_leaves_a_gap(page, deployment):
    page.goto(deployment.url)
    expect(page.locator("#health")).to_have_text("Healthy")
    for node in deployment.cluster.nodes:
        node.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator(".status")).to_contain_text(re.compile("No answer.*Kafka.*Figures as of"))
        expect(page.locator(".stale .metrics")).to_be_visible()
    finally:
        for node in deployment.cluster.nodes:
            node.process.send_signal(signal.SIGCONT)
    expect(page.locator("#health")).to_have_text("Healthy")
    expect(get_card(page, "Recent changes")).to_contain_text("Kafka is responding again")
    expect(get_card(page, "Lag").locator(".chart-line").first).to_have_attribute("d", re.compile("M.*M"))


def test_dashboard_works_with_one_broker_down(page, deployment):
    deployment.cluster.nodes[0].stop()
    page.goto(f"{deployment.url}#/try?title=Compilers")
    get_button(page, "Publish to the stream").click()
    expect(page.locator(".steps")).to_contain_text("Its event arrived")
    page.get_by_role("navigation").get_by_role("link", name="Topics").click()
    expect(get_card(page, "Latest papers")).to_contain_text("Compilers")
    page.get_by_role("navigation").get_by_role("link", name="Operations").click()
    expect(page.locator("#health")).to_have_text("Healthy")
    expect(get_metric(page, "Workers")).to_have_text("1")
