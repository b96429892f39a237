"""Removing code blocks from Markdown and reStructuredText."""

import re

from msgspec.structs import replace

from schemas.paper import Paper

_MARKERS = ("```", "\n..", "::", ">>> ", "\n---", "\n===")
_BLOCK = re.compile(
    r"""
      ^[ \t]*```.*\n (?: (?![ \t]*```) .*\n )* (?: [ \t]*```.*\n )?          # a fenced block
    | ^(?P<indent>[ \t]*) \.\.(?:[ ].*)?\n (?: (?P=indent)[ \t].*\n | \n )*  # a directive or a comment
    | ::\n (?: [ \t].*\n | \n )*                                            # a literal block
    | ^[ \t]*>>>[ ].*\n (?: .+\n )*                                         # a doctest block
    """,
    re.MULTILINE | re.VERBOSE,
)
_UNDERLINE = re.compile(r"^([=~^*#+-])\1{2,}[ \t]*$", re.MULTILINE)


def strip_code_blocks(paper: Paper) -> Paper:
    """Return `paper` with each code block and heading underline replaced by a paragraph break."""
    if not any(marker in paper.abstract for marker in _MARKERS):
        return paper
    text = _BLOCK.sub("\n\n", paper.abstract.replace("\r\n", "\n") + "\n")
    return replace(paper, abstract=_UNDERLINE.sub("", text))
