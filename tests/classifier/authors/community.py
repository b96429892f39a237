"""A synthetic research community with model-written titles, in which every author's field is known."""

import random

WORDS = {
    "databases": "query optimization, relational database, sql, database systems, data warehouse",
    "robotics": "mobile robots, motion planning, humanoid robots, manipulators, path planning",
    "security": "cryptography, malware, intrusion detection, access control, encryption",
}
FIELDS = list(WORDS)


def get_member_name(field, group, number):
    return f"{'ABCDEF'[number]}nna {field.title()}{'xyzw'[group]}"


def make_community(years=range(2010, 2020), seed=0):
    """Return papers by four groups of six members per field, and by students who have one paper each."""
    rng, papers = random.Random(seed), []
    for year in years:
        for _ in range(60):
            field, group = rng.choice(FIELDS), rng.randrange(4)
            authors = [get_member_name(field, group, number) for number in rng.sample(range(6), 2)]
            authors += [f"Student {seed}x{len(papers)}"] * (rng.random() < 0.5)
            title = " and ".join(rng.sample(WORDS[field].split(", "), 2))
            id = f"{seed}-{len(papers)}"
            papers.append({"id": id, "title": title, "authors": authors, "year": year, "field": field})
    return papers
