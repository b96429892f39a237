"""A broker with SASL_SSL and mutual TLS listeners, which allows nothing without an ACL."""

import base64
import json
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from streams.kafka.cluster import Cluster
from streams.kafka.settings import Settings
from tests.support.kafka import KafkaNode, find_free_port, wait_until
from tests.support.topics import create_unique_settings

PASSWORD = "correct-horse"
SECURITY_PACKAGE = "org.apache.kafka.common.security"


def export_private_key(certificate, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)


def create_unsigned_token(lifetime_seconds):
    now = time.time()
    parts = {"alg": "none"}, {"sub": "app", "iat": int(now) - 60, "exp": now + lifetime_seconds}
    return b"".join(base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") + b"." for part in parts)


@dataclass
class SecuredKafka:
    directory: Path
    plaintext_address: str
    sasl_address: str
    mutual_tls_address: str

    def create_settings(self, method, **overrides):
        """Return settings with unique topics that authenticate as the user `app` by `method`."""
        paths = {path.name: str(path) for path in self.directory.iterdir()}
        if method == "mutual":
            login = {
                "tls_cert": paths["app.pem"],
                "tls_key": paths["app.key"],
                "tls_key_password_file": paths["password"],
            }
        elif method == "OAUTHBEARER":
            login = {"sasl_token_file": paths["token"]}
        else:
            login = {
                "sasl_mechanism": method,
                "sasl_username": "app",
                "sasl_password_file": paths["password"],
            }
        address = self.mutual_tls_address if method == "mutual" else self.sasl_address
        return create_unique_settings(address, **{"tls_ca": paths["ca.pem"]} | login | overrides)

    def grant_acls(self, operations_by_resource):
        """Allow the user `app` the operations listed for each `(resource type, name)`."""
        cluster = Cluster(Settings(broker=self.plaintext_address))
        acls = [
            ACL(
                "User:app",
                "*",
                ACLOperation[operation],
                ACLPermissionType.ALLOW,
                ResourcePattern(ResourceType[resource_type], name),
            )
            for (resource_type, name), operations in operations_by_resource.items()
            for operation in operations.split()
        ]
        assert not cluster.call_admin("create ACLs", lambda admin: admin.create_acls(acls))["failed"]
        wait_until(
            lambda: cluster.call_admin("describe ACLs", lambda admin: admin.describe_acls(acls[-1]))[0]
        )


@pytest.fixture(scope="session")
def secured(java, tmp_path_factory):
    directory = tmp_path_factory.mktemp("secured")
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("app.test", common_name="app")
    files = {
        "ca.pem": authority.cert_pem.bytes(),
        "other-ca.pem": trustme.CA().cert_pem.bytes(),
        "server.pem": export_private_key(server, serialization.NoEncryption())
        + server.cert_chain_pems[0].bytes(),
        "app.pem": client.cert_chain_pems[0].bytes(),
        "app.key": export_private_key(client, serialization.BestAvailableEncryption(PASSWORD.encode())),
        "password": f"{PASSWORD}\n".encode(),
        "wrong": b"battery-staple\n",
        "token": create_unsigned_token(3600),
    }
    for name, content in files.items():
        (directory / name).write_bytes(content)
    sasl, mutual = (f"127.0.0.1:{find_free_port()}" for _ in range(2))
    properties = [
        f"listeners=PLAINTEXT://127.0.0.1:{{port}},CONTROLLER://127.0.0.1:{{controller}},SASL_SSL://{sasl},SSL://{mutual}",
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:ANONYMOUS",  # the plaintext listener, through which tests create ACLs
        "ssl.keystore.type=PEM",
        f"ssl.keystore.location={directory / 'server.pem'}",
        "ssl.truststore.type=PEM",
        f"ssl.truststore.location={directory / 'ca.pem'}",
        "ssl.principal.mapping.rules=RULE:^CN=([^,]+).*$/$1/,DEFAULT",
        "listener.name.ssl.ssl.client.auth=required",
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000",  # enforces token expiry
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    ]
    logins = {
        "plain": f'plain.PlainLoginModule required user_app="{PASSWORD}"',
        "scram-sha-256": "scram.ScramLoginModule required",
        "scram-sha-512": "scram.ScramLoginModule required",
        "oauthbearer": "oauthbearer.OAuthBearerLoginModule required",
    }
    properties += [
        f"listener.name.sasl_ssl.{name}.sasl.jaas.config={SECURITY_PACKAGE}.{module};"
        for name, module in logins.items()
    ]
    users = " ".join(f"--add-scram SCRAM-SHA-{bits}=[name=app,password={PASSWORD}]" for bits in (256, 512))
    with KafkaNode(directory / "kafka", *properties, environment={"KAFKA_FORMAT_OPTS": users}) as kafka:
        yield SecuredKafka(directory, kafka.address, sasl, mutual)
