"""Model-written papers with citation counts, and exports of them."""

import csv
import io
import json
import random

FILLER = [f"word{number}" for number in range(150)]


def generate_papers(count, seed=0, years=range(2015, 2021)):
    """Reviews and Ada Famous are cited more, and everything in Big Journal far more."""
    rng = random.Random(seed)
    for number in range(count):
        review, famous, big = rng.random() < 0.15, rng.random() < 0.1, rng.random() < 0.3
        yield {
            "id": f"{seed}-{number}",
            "title": ("Review of " if review else "Note on ") + " ".join(rng.sample(FILLER, 3)),
            "abstract": " ".join(rng.sample(FILLER, 12)),
            "authors": ["Ada Famous" if famous else f"Bo Other{number % 40}"],
            "venue": "Big Journal" if big else "Small Journal",
            "published": str(rng.choice(years)),
            "citations": int(rng.lognormvariate(3 + 1.5 * review + famous + 3 * big, 0.6)),
        }


def to_scopus_csv(papers):
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["Authors", "Title", "Year", "Source title", "Cited by", "Abstract", "EID"])
    keys = ("title", "published", "venue", "citations", "abstract", "id")
    table.writerows(["Other B.", *(paper[key] for key in keys)] for paper in papers)
    return text.getvalue()


def to_openalex_json(papers):
    works = [
        {
            "id": f"https://openalex.org/W{number}",
            "display_name": paper["title"],
            "abstract_inverted_index": {
                word: [index] for index, word in enumerate(paper["abstract"].split())
            },
            "publication_date": paper["published"] + "-03-01",
            "primary_location": {"source": {"display_name": paper["venue"]}},
            "cited_by_count": paper["citations"],
        }
        for number, paper in enumerate(papers)
    ]
    return json.dumps({"meta": {"count": len(works)}, "results": works})
