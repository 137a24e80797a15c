"""Renders Markdown as GitHub writes it, with MyST's directives and roles, and Pandoc's boxes."""

import re
from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.anchors.index import slugify
from mdit_py_plugins.colon_fence import colon_fence_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from ...base.errors import AchError
from .directives import VERBATIM, Directive, Page, box, code, fault, role
from .rst import render_rst

HEAD = re.compile(r"\{([\w:+-]+)\}\s*(.*)")
# A directive's options come first in its body: lines like `:lines: 1-9`, or a block between `---`.
OPTIONS = re.compile(r"---\n(?:[\w-]+:.*\n)*---\n|(?::[\w-]+:(?: .*)?\n)*")
OPTION = re.compile(r"^:?([\w-]+): *(.*)", re.MULTILINE)
COLONS = re.compile(r"^( *):{3,}(.*)", re.MULTILINE)
CHUNK = re.compile(r"\{(r|python|julia|bash|sh)\b.*\}")  # R Markdown's and Quarto's code
MAX_DEPTH = 20


def render_markdown(page: Page, text: str) -> str:
    return _Renderer(page).render(_with_nested_colons(page.take(text)))


def _with_nested_colons(text: str) -> str:
    """Give outer boxes longer fences, as MyST wants. Pandoc lets them have any length."""
    depth = 0

    def fence(match: re.Match[str]) -> str:
        nonlocal depth
        indent, info = match[1], match[2].strip(": ")
        depth += 1 if info else -1
        level = depth if info else depth + 1
        return indent + ":" * max(3, 3 + MAX_DEPTH - level) + info

    return COLONS.sub(fence, text)


class _Renderer:
    def __init__(self, page: Page) -> None:
        self._page, self._depth = page, 0
        self._slugs: Counter[str] = Counter()
        self._parser = parser = MarkdownIt().enable(["table", "strikethrough"])
        for plugin in (colon_fence_plugin, deflist_plugin, footnote_plugin, front_matter_plugin):
            parser.use(plugin)
        parser.use(myst_block_plugin).use(myst_role_plugin)
        parser.use(anchors_plugin, max_level=6, slug_func=self._slug)
        parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
        rules = {
            "fence": self._fence,
            "colon_fence": self._fence,
            "myst_role": lambda token: role(page, token.meta["name"], token.content),
            "myst_target": lambda token: f'<a id="{escape(token.content)}"></a>',
            "math_inline": lambda token: role(page, "math", token.content),
            **dict.fromkeys(
                ("math_block", "math_block_label", "math_inline_double"),
                lambda token: _formula(token.content),
            ),
        }

        def render_token(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
            return rules[tokens[index].type](tokens[index])

        for name in rules:
            parser.add_render_rule(name, render_token)
        link = parser.normalizeLink
        parser.normalizeLink = lambda url: link(page.address(url))  # type: ignore[method-assign]

    def render(self, text: str) -> str:
        if self._depth >= MAX_DEPTH:
            return fault("The directives here are nested too deeply to show.")
        self._depth += 1
        html: str = self._parser.render(text)
        self._depth -= 1
        return html

    def _slug(self, heading: str) -> str:
        """Numbered here, since the plugin would count up from 1 again for each repeat."""
        count = self._slugs[slug := slugify(heading)]
        self._slugs[slug] += 1
        return f"{slug}-{count}" if count else slug

    def _fence(self, token: Token) -> str:
        info, text = token.info.strip(), token.content
        if chunk := CHUNK.fullmatch(info):
            return code(text, chunk[1])
        if head := HEAD.fullmatch(info):
            (start, *_) = OPTIONS.findall(text)
            options, body = dict(OPTION.findall(start)), text[len(start) :].lstrip("\n")
            return self._directive(Directive(head[1].lower(), head[2], options, body))
        if token.type == "colon_fence":
            names = re.findall(r"[\w-]+", info.replace("callout-", ""))
            return self._directive(Directive(names[0] if names else "div", "", {}, text))
        return _formula(text) if info == "math" else code(text, info.partition(" ")[0])

    def _directive(self, directive: Directive) -> str:
        name, argument, options, body = directive
        if render := VERBATIM.get(name):
            return render(self._page, directive)
        if name == "math":
            return _formula(f"{argument} {body}")
        if name == "eval-rst":
            return render_rst(self._page, body)
        if name == "include":
            return self._include(argument)
        if name in ("image", "figure"):
            address, alt = escape(self._page.address(argument)), escape(options.get("alt", ""))
            picture = f'<img src="{address}" alt="{alt}">'
            return f"<figure>{picture}<figcaption>{self.render(body)}</figcaption></figure>"
        around = box(directive)
        title = self._parser.renderInline(around.title)
        return f"{around.opening}{title}{around.after_title}{self.render(body)}{around.closing}"

    def _include(self, name: str) -> str:
        try:
            return self.render(_with_nested_colons(self._page.take(self._page.read(name))))
        except AchError as error:
            return fault(error.message)


def _formula(tex: str) -> str:
    return rf"<div>\[{escape(tex)}\]</div>"
