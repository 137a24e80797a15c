"""A Git tree in, tutorials out. What is broken is reported, and the rest still loads."""

from ..content.source import Source
from ..content.tree import Files
from . import layout, nvidia
from .model import Contents
from .plain import reader as plain


def read_contents(tree: Files, source: Source) -> Contents:
    if layout.is_nvidias(tree, source.folder):
        return nvidia.read(tree, source)
    return plain.read(tree, source)
