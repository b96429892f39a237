import pytest

from classifier.text.languages import parse_languages


@pytest.mark.parametrize(
    "value, expected",
    [
        ("de-AT", {"de"}),
        ("en_US", {"en"}),
        ("ger", {"de"}),
        ("Svenska", {"sv"}),
        ("English (IT)", {"en"}),
        ("English; French", {"en", "fr"}),
        ("eng/fre", {"en", "fr"}),
        ("http://id.loc.gov/vocabulary/iso639-2/spa", {"es"}),
        ("is", {"is"}),
        ("und", set()),
        ("other", set()),
        ("N/A", set()),
        ("", set()),
    ],
)
def test_parse_languages(value, expected):
    assert parse_languages(value) == expected
