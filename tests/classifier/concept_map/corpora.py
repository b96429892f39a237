"""A model-written corpus on six subjects, of which only the last is computer science."""

import random

from schemas.paper import Paper

SUBJECTS = {
    "reef": "coral reef, sea urchin, algal bloom, parrotfish, ocean warming, lagoon, seagrass bed, plankton",
    "bread": "sourdough starter, rye flour, gluten, oven spring, wild yeast, crumb, baking stone, dough",
    "stars": "neutron star, accretion disk, pulsar, solar wind, red dwarf, supernova, radio burst, quasar",
    "money": "central bank, bond yield, inflation, mortgage, labour market, tariff, pension fund, recession",
    "music": "string quartet, cello, minor chord, concert hall, sonata, tempo, grand piano, orchestra",
    "graphs": "neural networks, ontology, semantic web, data mining, compiler, cryptography, web services",
}
TERMS = {subject: terms.split(", ") for subject, terms in SUBJECTS.items()}
OPENINGS = [
    "We describe",
    "They examine",
    "We discuss",
    "Here we consider",
    "We then compare",
    "They observe",
]
CONNECTIVES = ["with", "and", "near", "after", "before", "against", "under", "beside"]
ENDINGS = {"bread": ", which works very well", "money": ", which fails badly"}


def make_sentence(subject, rng):
    first, second, third = rng.sample(TERMS[subject], 3)
    opening, connectives = rng.choice(OPENINGS), rng.sample(CONNECTIVES, 2)
    ending = ENDINGS.get(subject, "") if rng.random() < 0.6 else ""
    return f"{opening} the {first} {connectives[0]} the {second} {connectives[1]} the {third}{ending}."


def make_corpus(papers_per_subject=12, extra=lambda subject, number: ""):
    """Return papers whose ids start with their subject. `extra(subject, number)` extends each abstract."""
    rng = random.Random(0)
    return [
        Paper(
            id=f"{subject}-{number}",
            title="On the {} and the {}".format(*rng.sample(TERMS[subject], 2)),
            abstract=" ".join([*(make_sentence(subject, rng) for _ in range(4)), extra(subject, number)]),
        )
        for subject in TERMS
        for number in range(papers_per_subject)
    ]


def collect_concepts(node):
    """Return the concepts under `node`, by label."""
    if not hasattr(node, "children"):
        return {node.label: node}
    return {label: concept for child in node.children for label, concept in collect_concepts(child).items()}
