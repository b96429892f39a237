"""Rebuild `words.txt` from English abstracts: `python -m classifier.text.cleaning.build_words FILE…`."""

import re
import sys
from collections import Counter

from classifier.text.cleaning.hyphens import WORDS_PATH
from schemas.formats import read_papers

MIN_PAPERS = 8
MIN_SHARE = 0.25  # a spelling such as "realtime" needs this share of the count of "real-time"


def main() -> None:
    words: Counter[str] = Counter()
    hyphenated_counts: Counter[str] = Counter()
    for paper in read_papers(sys.argv[1:]):
        text = f"{paper.title} {paper.abstract}".lower()
        words.update(set(re.findall(r"(?<![\w\\])[a-z]{2,}(?!\w)", text)))
        hyphenated_counts.update({a + b for a, b in re.findall(r"\b([a-z]+)-(?=([a-z]+))", text)})
    frequent_words = [
        word for word, n in words.items() if n >= max(MIN_PAPERS, MIN_SHARE * hyphenated_counts[word])
    ]
    WORDS_PATH.write_text("\n".join(sorted(frequent_words)) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
