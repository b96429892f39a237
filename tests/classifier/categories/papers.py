"""Model-written papers with arXiv categories, and texts from other fields."""

import random

VOCABULARY = {
    "cs.CR": "cipher password firewall malware",
    "cs.LG": "gradient neural training generalisation",
    "astro-ph.GA": "galaxy stellar halo redshift",
    "Local history": "parish manor charter village",
}
FILLER = [f"word{number}" for number in range(60)]


def generate_papers(count, seed=0):
    """A third of the cs.CR papers are also listed in cs.LG, and have its words in their abstracts."""
    rng = random.Random(seed)
    for index in range(count):
        categories = [rng.choice(list(VOCABULARY))]
        if categories == ["cs.CR"] and rng.random() < 1 / 3:
            categories.append("cs.LG")
        words = [rng.sample(VOCABULARY[category].split(), 2) for category in categories]
        yield {
            "id": f"{seed}-{index}",
            "title": " ".join([*words[0], rng.choice(FILLER)]),
            "abstract": " ".join([*words[-1], "of the", *rng.sample(FILLER, 6)]),
            "categories": categories,
        }


def generate_off_domain_papers(count):
    rng = random.Random(0)
    for index in range(count):
        words = [*rng.sample(["sonnet", "stanza", "rhyme", "elegy"], 2), *rng.sample(FILLER, 4)]
        yield {"id": f"poem-{index}", "title": " ".join(words)}
