import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import OptionError
from schemas.options import build_options, to_environment
from streams.kafka.settings import Settings

LOGIN = {"sasl_mechanism": "scram-sha-512", "sasl_username": "u", "sasl_password_file": "p"}


@pytest.mark.parametrize(
    ("value", "expected_brokers"),
    [
        ((), ("localhost:9092",)),
        ("a:1, b", ("a:1", "b:9092")),
        (("kafka://a:1,b:2", "[::1]:3"), ("a:1", "b:2", "[::1]:3")),
    ],
)
def test_broker_addresses_are_normalised(value, expected_brokers):
    assert Settings(broker=value).broker == expected_brokers


@given(st.text(max_size=30))
def test_any_address_is_refused_or_round_trips_through_the_environment(text):
    try:
        settings = Settings(broker=(text,))
    except OptionError:
        return
    assert build_options(Settings, {"broker": to_environment(settings)["PAPERWIRE_BROKER"]}) == settings


def test_sasl_uses_tls_by_default():
    assert Settings(**LOGIN).security_protocol == "SASL_SSL"
    assert not Settings(**LOGIN, security_protocol="sasl_plaintext").tls
    assert Settings(tls_ca="ca.pem").security_protocol == "SSL"
    assert Settings(sasl_token_file="t").sasl_mechanism == "OAUTHBEARER"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"broker": "a:99999"}, "HOST:PORT"),
        ({"input_topic": "a b"}, "not a valid Kafka topic name"),
        ({"output_topic": "papers.new"}, "three topics"),
        ({"partitions": 0}, "at least 1"),
        ({"sasl_username": "u"}, "--sasl-mechanism"),
        ({"sasl_mechanism": "PLAIN", "sasl_username": "u"}, "needs --sasl-password-file"),
        (LOGIN | {"security_protocol": "SSL"}, "ignore the login"),
        ({"tls_ca": "ca.pem", "security_protocol": "PLAINTEXT"}, "ignore the certificates"),
        ({"tls_key": "key.pem"}, "--tls-cert"),
    ],
)
def test_contradictions_are_named(values, message):
    with pytest.raises(OptionError, match=message):
        Settings(**values)


def test_a_password_in_an_address_is_not_repeated():
    with pytest.raises(OptionError) as error:
        Settings(broker="kafka://user:hunter2@localhost:9092")
    assert "hunter2" not in str(error.value)
