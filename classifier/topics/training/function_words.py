"""The commonest function words of several languages."""

from classifier.text.tokens import STOP_WORDS

_WORD_LISTS = {
    "en": "a about an and are as at be been between by can for from has have how in into is it its not of "
    "on or our that the their these this through to towards was we were what which with",
    "de": "aber als am an auch auf aus bei beim bis das dass dem den der des die diese dieser dieses durch "
    "ein eine einem einen einer eines es für gegen hat im in ins ist kann mit nach nicht oder ohne "
    "sich sie sind sowie über um und unter vom von vor was werden wie wir wird wurde zu zum zur "
    "zwischen",
    "fr": "à au aux avec ce ces cette chez comme d dans de des du elle en entre est et il l la le les leur "
    "mais ne nous on ont ou par pas plus pour qu que qui sa sans se ses sont sous sur un une vers",
    "es": "a al como con de del desde el en entre es esta este fue ha hacia han la las lo los más no o "
    "para por que se sin sobre son su sus un una y",
    "sv": "är att av de den denna det detta efter eller en ett för från har hos hur i inom inte kan med "
    "mellan men mot och om på sig som till under vid vi",
    "it": "a al alla che con da dei del della delle di e gli il in la le nel nella non per si sono tra un "
    "una",
    "pt": "a ao as com como da das de do dos e em entre na não no nos o os para por que se sobre um uma",
    "nl": "aan als bij dat de deze die door een en het in is met naar niet of om op over te van voor wordt "
    "zijn",
    "da": "af at de den denne der det en er et for fra har i ikke med mellem og om på som til ved",
    "nb": "å at av de den denne det en er et for fra har i ikke med mellom og om på som til ved",
    "fi": "ei eli että ja joka jotka kanssa kuin mutta myös oli on ovat se sekä sen tai tämä tässä",
    "pl": "a dla do i jako jest na nie o od oraz po przez się są w z za że",
}
FUNCTION_WORDS = {language: tuple(words.split()) for language, words in _WORD_LISTS.items()}


def get_stop_words(language: str) -> tuple[str, ...]:
    """Return the words that carry no topic in `language`, or none if the language has no list."""
    return STOP_WORDS if language == "en" else FUNCTION_WORDS.get(language, ())
