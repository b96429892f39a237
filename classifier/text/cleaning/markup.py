"""Removing HTML and JATS tags, and decoding entities."""

import html
import re
from html.entities import html5

_ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z]\w{1,30};)")
_TAG = re.compile(
    r"""<(/?)([A-Za-z][\w.-]{0,20}:)?([A-Za-z][\w-]{0,30})"""
    r"""(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))*+\s*+(/?)>"""
    r"""|<!--(?:[^<-]|-(?!->)|<(?!!--))*+-->|<!\[CDATA\[|\]\]>|<\?[a-z][^<>]*+>"""
)
_BLOCKS = {
    "p", "div", "sec", "section", "title", "li", "ul", "ol", "list", "list-item", "h1", "h2", "h3", "h4",
    "h5", "h6", "tr", "td", "th", "table", "blockquote", "abstract", "hr", "abstracttext", "para",
    "simple-para", "dd", "dt", "caption", "label",
}  # fmt: skip
_INLINE = {
    "i", "b", "u", "a", "em", "strong", "italic", "bold", "sub", "sup", "inf", "span", "font", "sc", "scp",
    "small", "tt", "underline", "img",
}  # fmt: skip
_HIDDEN = frozenset(("script", "style", "xref", "annotation", "annotation-xml", "object-id"))
_FORMULAS = frozenset(("math", "inline-formula", "disp-formula", "formula", "tex-math", "tex"))
_HEADING = re.compile(r"\A\s*(?:Abstract|Summary)[.:]?\s*\n\n", re.IGNORECASE)
_TEX = re.compile(r"\$+([^$]+)\$|\\[(\[](.{1,500}?)\\[)\]]", re.DOTALL)


def decode_entities(text: str) -> str:
    """Decode entities, also those escaped twice. Without a semicolon, as in "cut&copy", there is none."""
    return _ENTITY.sub(_decode_entity, text)


def _decode_entity(match: re.Match[str]) -> str:
    name = match[1]
    return html.unescape("&" + name) if name[0] == "#" else html5.get(name, "&" + name)


def strip_tags(text: str) -> str:
    """Remove unambiguous tags, so "a<b and c>d" and "List<String>" stay. A formula becomes LaTeX."""
    tags = list(_TAG.finditer(text))
    last_closing = {tag[3].lower(): tag.start() for tag in tags if tag[1]}
    parts: list[str] = []
    formula: list[str] = []
    position, formula_tag, hidden_tag = 0, "", ""
    for tag in tags:
        is_closing, prefix, name, is_empty = tag[1], tag[2], (tag[3] or "").lower(), tag[4]
        is_opening = not is_closing and not is_empty and last_closing.get(name, 0) > tag.start()
        is_known = name in _BLOCKS or name in _INLINE or name == "br"
        if name and not (is_known or prefix or is_opening or is_closing or is_empty):
            continue
        if not hidden_tag:
            (formula if formula_tag else parts).append(text[position : tag.start()])
        position = tag.end()
        if hidden_tag:
            hidden_tag = "" if is_closing and name == hidden_tag else hidden_tag
        elif is_opening and name in _HIDDEN:
            hidden_tag = name
        elif formula_tag:
            if is_closing and name == formula_tag:
                parts.append(_convert_formula(formula))
                formula, formula_tag = [], ""
        elif is_opening and name in _FORMULAS:
            formula_tag = name
        elif name in _BLOCKS:
            parts.append("\n\n")
        elif name == "br" or (name == "sup" and is_opening and _is_word_end(parts[-1])):
            parts.append("\n" if name == "br" else " ")
    return _HEADING.sub("", "".join([*parts, *formula, text[position:]])) if position else text


def _is_word_end(text: str) -> bool:
    """A superscript after a word is a footnote marker. After a symbol, it is part of the symbol."""
    return len(text) > 3 and text[-4:].isalpha() and text[-1].islower()


def _convert_formula(pieces: list[str]) -> str:
    """JATS may give a formula as MathML and as TeX, the latter with a whole document around it."""
    content = " ".join(" ".join(pieces).split())
    match = _TEX.search(content[-1000:])
    content = (match[1] or match[2]) if match else content.replace("$", "")
    return f"\\({content[:500].strip()}\\)"
