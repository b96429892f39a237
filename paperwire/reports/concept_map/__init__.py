"""The concept map as a self-contained HTML page, which embeds the dashboard's map script and styles."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from string import Template

import msgspec

from classifier.concept_map.tree import ConceptMap

PAGE_ASSETS = Path(__file__).parent
MAP_ASSETS = files("streams.web") / "static" / "concepts"


def render_page(tree: ConceptMap) -> str:
    """Return the HTML. Its Content-Security-Policy allows only the embedded script and styles."""
    template, style, script = (
        "".join(path.read_text(encoding="utf-8") for path in paths)
        for paths in (
            [PAGE_ASSETS / "page.html"],
            [PAGE_ASSETS / "page.css", MAP_ASSETS / "map.css"],
            [MAP_ASSETS / "map.js", PAGE_ASSETS / "page.js"],
        )
    )
    # In JSON, "<" occurs only inside strings. Escaping it prevents any text from closing the script element.
    data = msgspec.json.encode(msgspec.structs.replace(tree, documents=[])).decode().replace("<", "\\u003c")
    style_hash, script_hash = _hash_source(style), _hash_source(script)
    policy = f"default-src 'none'; style-src {style_hash}; script-src {script_hash}; img-src data:"
    return Template(template).substitute(
        title=tree.label, policy=policy, style=style, script=script, data=data
    )


def _hash_source(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
