import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifier.text.clean import clean, clean_keywords

CASES = {
    r"Na{\"\i}ve {B}ayes by Erd\H{o}s and Stra\ss e": "Naïve Bayes by Erdős and Straße",
    r"\emph{neural} {\bf networks}~\cite{deep,learning} cut 5\% \& more": "neural networks … cut 5% & more",
    r"$k$-means in $O(n \log n)$ or \(x^2\), $$a+b$$ and $\textit{fair play}$":
        "k-means in … or …, … and fair play",
    r"$\varepsilon$-Nash, $D^3$-Net, $32$ users, \begin{align}a=b\end{align}": "ε-Nash, D3-Net, 32 users, …",
    "from $5 to $10 for cloud storage, or $k$ more": "from $5 to $10 for cloud storage, or … more",
    r"TCP\IP costs \$5": "TCP/IP costs $5",
    "<jats:title>Abstract</jats:title><jats:p>On <jats:italic>neural</jats:italic>\n  networks. </jats:p>"
    "<jats:p>More.</jats:p>": "On neural networks.\nMore.",
    "A <inline-formula><mml:math><mml:mi>k</mml:mi></mml:math></inline-formula>-means": "A k-means",
    "if a<b and c>d use List<String>": "if a<b and c>d use List<String>",
    "<p>safe<script>cloud computing</script></p>": "safe",
    "R&D &amp;amp; Q&#38;A, &lt;i&gt;na&iuml;ve&lt;/i&gt;": "R&D & Q&A, naïve",
    "classiﬁcation of Wi‑Fi net\xadworks by nai\u0308ve\xa0means":
        "classification of Wi-Fi networks by naïve means",
    "an algo-\nrithm for real-\ntime net- works": "an algorithm for real-time networks",
    "short- and long-term graphs---trees, pages 1--2": "short- and long-term graphs—trees, pages 1–2",
    "one\r\nline\n  goes on\n \nand another": "one line goes on\nand another",
    "Code is at https://example.org/cloud-computing.": "Code is at ….",
    "We sort. © 2020 IEEE Computer Society. All rights reserved.": "We sort.",
    "We sort. (C) 2013 Elsevier B.V. All rights reserved.": "We sort.",
    "© 2019 Association for Computing Machinery. We sort.": "We sort.",
    "Copyright protection uses (a) keys, (b) marks and (c) 2048 bits.": None,
}  # fmt: skip


@pytest.mark.parametrize("text", CASES)
def test_clean(text):
    assert clean(text) == (CASES[text] or text)


@given(st.lists(st.sampled_from(["graph", "real-time", "Müller", "C++", "(3.5%)", "I/O:", "中文", "it's,"])))
def test_plain_text_stays_as_it_is(words):
    assert clean(" ".join(words)) == " ".join(words)


@given(
    st.lists(
        st.sampled_from([*"$\\{}<>&;-\n\r (©k1", "\\(", "\\)", "<p>", "</p>", "\\begin{math}", "\\cite"])
    )
)
def test_any_markup_gives_trimmed_text_with_no_empty_line(pieces):
    text = clean("".join(pieces))
    assert text == text.strip()
    assert "\r" not in text
    assert "\n\n" not in text


@pytest.mark.timeout(60)  # each takes under a second, or hours if time grew with the square of the length
@pytest.mark.parametrize(
    "piece", ["$a b", "\\(", "\\begin{math}", "<a b=", "<!--", "\\cite{", "a- ", " \n", "© ", "\u0301\u0323", "http://"]
)  # fmt: skip
def test_what_never_closes_is_no_trap(piece):
    assert clean("Sorting " + piece * 100_000).startswith("Sorting")


KEYWORDS = [
    "data mining",
    "US$ prices",
    "$k$-means",
    "<i>E. coli</i>",
    "R&amp;D",
    "© 2020 Elsevier Ltd.",
    "ﬁlters",
]


@given(st.lists(st.sampled_from(KEYWORDS)))
def test_each_keyword_is_cleaned_as_if_it_stood_alone(keywords):
    assert clean_keywords(keywords) == "; ".join(map(clean, keywords))


@pytest.mark.parametrize("character", ["\ufdfa", "\u3316", "\ufb03"])
def test_normalisation_does_not_outgrow_the_encoded_text(character):
    text = character * 1000
    assert len(clean(text)) <= len(text.encode())
