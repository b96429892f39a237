"""Model-written lists of subject-independent words and phrases, from `wordlists.toml`."""

import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

BOILERPLATE, SECTIONS, CHANGELOGS = (
    [phrase.strip() for phrase in _LISTS[name].split(",")]
    for name in ("boilerplate", "sections", "changelogs")
)
FILLERS, GENERAL, FOREIGN = (_LISTS[name].split() for name in ("fillers", "general", "foreign"))
