"""List candidate phrases for emerging topics, best first, as TSV: phrase, acronym, arXiv paper count."""

import argparse
import gzip
import json
import lzma
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

ARXIV_FILES = ("arxiv_all.jsonl.xz", "arxiv_cs.jsonl.gz")
KEYWORD_SETS = ("openreview", "keywords_acm", "keywords_ieee_vis", "keywords_inspec")
MIN_PAPERS = 4
MAX_WORDS = 5
CATEGORY_EXPONENT = 0.4  # 0 ranks by raw counts; 1 gives each primary category the same total weight
WORD = re.compile(r"[^\W_]+")
DEFINITION = re.compile(r"\(([A-Z][A-Za-z0-9]{0,6}[A-Z])s?\)")
TITLE_DELIMITER = re.compile(
    r"[^\w\s'-]|\s-+\s|-(?:based|driven|aware|guided|enabled|assisted|aided)\b|(?<![\w-])(?:a|an|the|of|for|in|on"
    r"|to|with|without|via|and|or|by|from|using|through|under|towards?|at|as|is|are|over|across|against|beyond"
    r"|into|between|meets?|can|do|does|how|what|when|why|its|their|your|new|novel|efficient|improved|enhancing"
    r"|improving|evaluating|exploring|rethinking|revisiting|leveraging|towards)(?![\w-])"
)


def read_papers(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the records of a compressed JSON Lines file, except the held-out fifth."""
    with (lzma.open if path.suffix == ".xz" else gzip.open)(path, "rt", encoding="utf-8") as lines:
        yield from (paper for paper in map(json.loads, lines) if zlib.crc32(paper["id"].encode()) % 5)


@cache
def fold_word(word: str) -> str:
    """Normalize the plural and -ise/-ize forms of a lower-case word."""
    word = re.sub(r"(?<=\w{3}[iy])s(?=e[drs]?$|ing$|ations?$)", "z", word)
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?:(?<=ss|sh|ch)|(?<=x))es?$|(?<=\w\w[^sui])s$", "", word)


def fold_phrase(phrase: str) -> str:
    """Return a key that also ignores case, spaces and hyphens."""
    return "".join(map(fold_word, WORD.findall(phrase.lower())))


def find_definitions(text: str) -> Iterator[tuple[str, str]]:
    """Yield (phrase, acronym) where the initials before a parenthesized acronym spell it."""
    for match in DEFINITION.finditer(text):
        prefix = text[max(0, match.start() - 100) : match.start()].lower().rstrip()
        words = list(WORD.finditer(prefix))[-len(match[1]) :]
        if "".join(word[0][0] for word in words) == match[1].lower():
            yield prefix[words[0].start() :], match[1]


def mine_candidates(data_directory: Path, known: set[str], required: list[str]) -> list[tuple[str, str, int]]:
    """Rank the phrases whose keys are not in `known`. The phrases in `required` come first."""
    papers = {
        paper["id"]: (
            " ".join(paper["title"].split()),
            " ".join(paper["abstract"].split()),
            paper["categories"][0],
        )
        for name in ARXIV_FILES
        for paper in read_papers(data_directory / name)
        if any(category.startswith("cs.") for category in paper["categories"])
    }
    category_sizes = Counter(category for _, _, category in papers.values())
    scores: defaultdict[str, float] = defaultdict(float)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    acronyms: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add_phrases(phrases: list[str], weight: float) -> None:
        for key, phrase in {fold_phrase(phrase): phrase for phrase in phrases}.items():
            if len(key) > 2 and key not in known:
                scores[key] += weight
                spellings[key][phrase.strip(" -").lower()] += 1

    for name in KEYWORD_SETS:
        for paper in read_papers(data_directory / f"{name}.jsonl.gz"):
            add_phrases(paper.get("author_keywords") or paper.get("keywords", []), 2.0)
    for title, abstract, category in papers.values():
        weight = (max(category_sizes.values()) / max(category_sizes[category], 1000)) ** CATEGORY_EXPONENT
        chunks = [chunk.split() for chunk in TITLE_DELIMITER.split(title.lower())]
        add_phrases([" ".join(words) for words in chunks if len(words) > 1], weight)
        add_phrases([words[0] for words in chunks if len(words) == 1], weight / 8)
        add_phrases([" ".join(words[-n:]) for words in chunks for n in (2, 3) if len(words) > n], weight / 2)
        definitions = dict(find_definitions(f"{title}. {abstract}"))
        add_phrases(list(definitions), weight / 2)
        for phrase, acronym in definitions.items():
            acronyms[fold_phrase(phrase)][acronym] += 1

    paper_counts: Counter[str] = Counter()
    keys = set(scores) | set(map(fold_phrase, required))
    for title, abstract, _ in papers.values():
        ngrams = words = list(map(fold_word, WORD.findall(f"{title} {abstract}".lower())))
        found = keys.intersection(ngrams)
        for offset in range(1, MAX_WORDS):
            ngrams = list(map(str.__add__, ngrams, words[offset:], strict=False))
            found.update(keys.intersection(ngrams))
        paper_counts.update(found)

    ranked = sorted(scores, key=lambda key: (-scores[key], key))
    phrases = {fold_phrase(phrase): phrase for phrase in required if fold_phrase(phrase) not in known}
    for key in ranked:
        # A frequent phrase that is rarely a keyword or a title's noun phrase is general language.
        if paper_counts[key] >= MIN_PAPERS and scores[key] >= paper_counts[key] / 15:
            phrases.setdefault(key, spellings[key].most_common(1)[0][0])
    return [
        (
            phrase,
            "".join(name for name, count in acronyms[key].most_common(1) if count > 2),
            paper_counts[key],
        )
        for key, phrase in phrases.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("known_labels", type=Path, help="labels to omit, separated by newlines, tabs or ';'")
    parser.add_argument("output", type=Path)
    parser.add_argument("--include", type=Path, help="phrases to list regardless of counts, one per line")
    parser.add_argument("--limit", type=int, default=12_000, help="maximum number of candidates")
    arguments = parser.parse_args()
    known = set(map(fold_phrase, re.split(r"[\n\t;]", arguments.known_labels.read_text("utf-8"))))
    required = arguments.include.read_text("utf-8").splitlines() if arguments.include else []
    rows = mine_candidates(arguments.data_directory, known, required)[: arguments.limit]
    arguments.output.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    main()
