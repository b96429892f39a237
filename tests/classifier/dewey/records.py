"""A model-written catalogue: each section has its own words, and shares others with its division."""

import random

SUBJECTS = {
    "005.8": ("cipher password firewall", "software computer"),
    "006.3": ("neural learning inference", "software computer"),
    "512.7": ("prime Zahlentheorie modular", "theorem proof"),
    "516": ("polygon manifold curvature", "theorem proof"),
    "530.1": ("quantum Teilchen relativity", "energy laboratory"),
    "891.7": ("роман поэзия повесть", "литература автор"),
}
FILLER = [f"word{number}" for number in range(60)]


def generate_records(count, seed=0, numbers=tuple(SUBJECTS)):
    """A third of the records have only their division's words, so that no model can be sure of them."""
    rng = random.Random(seed)
    for index in range(count):
        number = rng.choice(numbers)
        section_words, shared = (words.split() for words in SUBJECTS[number])
        words = shared if rng.random() < 1 / 3 else section_words
        yield {
            "id": f"{seed}-{index}",
            "title": " ".join([*rng.sample(words, 2), rng.choice(FILLER)]),
            "abstract": " ".join([*rng.sample(FILLER, 6), rng.choice(words), rng.choice(shared)]),
            "keywords": [rng.choice(words)],
            "ddc": [number],
        }


def to_marcxml(records):
    field = '<datafield tag="{}" ind1="0" ind2="0"><subfield code="a">{}</subfield></datafield>'.format
    body = "".join(
        f"<record>{field('082', r['ddc'][0].replace('.', '/.'))}{field('245', r['title'])}"
        f"{field('520', r['abstract'])}</record>"
        for r in records
    )
    return f'<collection xmlns="http://www.loc.gov/MARC21/slim">{body}</collection>'
