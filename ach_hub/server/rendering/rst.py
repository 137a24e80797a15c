"""Renders reStructuredText with docutils, which knows nothing of Sphinx's additions by itself."""

import re
from collections import defaultdict
from html import escape
from typing import Any

from docutils import nodes, utils
from docutils.core import publish_parts
from docutils.parsers import rst
from docutils.parsers.rst import languages, roles
from docutils.parsers.rst.directives import register_directive, unchanged
from docutils.parsers.rst.directives.misc import Include, Raw
from docutils.parsers.rst.directives.tables import CSVTable
from docutils.writers import html5_polyglot

from ...base.errors import AchError
from .directives import VERBATIM, Directive, Page, box, code, fault, role

DIRECTIVE = re.compile(r"\.\. +([\w:+-]{1,60}) ?::")
ROLE = re.compile(r":([\w:+-]{1,60}):`")
ENGLISH: Any = languages.get_language("en")
NOTES = {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
LEFT_TO_DOCUTILS = {*ENGLISH.directives} - {*VERBATIM, *NOTES, "admonition"}
SETTINGS = {
    "_disable_config": True,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "math_output": "MathJax in-lab",
    "embed_stylesheet": False,
    "report_level": 3,  # Errors are shown where they are, since they stand for text that is lost.
    "halt_level": 5,
    "warning_stream": False,
}


def render_rst(page: Page, text: str) -> str:
    page.take(text)
    for name in {*DIRECTIVE.findall(text.lower())} - LEFT_TO_DOCUTILS:
        register_directive(name, _Note if name in NOTES else _AnyDirective)
    for name in {*ROLE.findall(text.lower())} - {*ENGLISH.roles}:
        roles.register_local_role(name, _any_role)
    writer = html5_polyglot.Writer()
    writer.translator_class = _Translator
    source, settings = str(page.workspace / page.path), SETTINGS | {"ach_page": page}
    return publish_parts(text, source, writer=writer, settings_overrides=settings)["body"]


def _reading_the_workspace(directive: Any) -> Any:
    """docutils would read a file of any size, or fetch any address, when a page is opened."""

    def run(self: Any) -> Any:
        page = self.state.document.settings.ach_page
        if "url" in self.options:
            return [_html(fault(f"This page doesn't fetch {self.options['url']}."))]
        given, key = (self.arguments, 0) if directive is Include else (self.options, "file")
        name = self.arguments[0] if directive is Include else self.options.get("file")
        if name and not re.fullmatch(r"<\w[\w-]*\.txt>", name):  # as docutils's own are named
            try:
                page.take(page.read(name))
            except AchError as error:
                return [_html(fault(error.message))]
            given[key] = str(page.locate(name))
        return directive.run(self)

    return type(directive.__name__, (directive,), {"run": run})


for _name, _directive in {"include": Include, "raw": Raw, "csv-table": CSVTable}.items():
    register_directive(_name, _reading_the_workspace(_directive))


class _AnyDirective(rst.Directive):
    has_content = final_argument_whitespace = True
    optional_arguments = 1
    option_spec = defaultdict(lambda: unchanged, {"class": unchanged})

    def run(self) -> list[nodes.Node]:
        argument = " ".join("".join(self.arguments).split())
        directive = Directive(self.name.lower(), argument, self.options, "\n".join(self.content))
        if render := VERBATIM.get(directive.name):
            return [_html(render(self.state.document.settings.ach_page, directive))]
        around, body = box(directive), nodes.container()
        self.state.nested_parse(self.content, self.content_offset, body)
        title, _ = self.state.inline_text(around.title, self.lineno)
        inside = [nodes.inline("", "", *title), _html(around.after_title), *body.children]
        return [_html(around.opening), *inside, _html(around.closing)]


class _Note(_AnyDirective):
    optional_arguments = 0  # What follows its name is its text, and no title.


def _any_role(name: str, raw: str, text: str, line: int, inliner: Any, *_: Any, **__: Any) -> Any:
    page = inliner.document.settings.ach_page
    return [_html(role(page, name.lower(), utils.unescape(text)))], []


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


class _Translator(html5_polyglot.HTMLTranslator):
    def visit_literal(self, node: nodes.literal) -> None:
        # MathJax would read the dollar signs in any other element.
        self.body.append(f"<code>{escape(node.astext())}</code>")
        raise nodes.SkipNode

    def visit_literal_block(self, node: nodes.literal_block) -> None:
        self.body.append(code(node.astext(), "text"))
        raise nodes.SkipNode

    def visit_image(self, node: nodes.image) -> None:
        address = escape(self.settings.ach_page.address(node["uri"]))
        self.body.append(f'<img src="{address}" alt="{escape(node.get("alt", ""))}">')
        raise nodes.SkipNode
