"""The renderer for surfaces that take the Markdown source itself: the terminal and the web page."""

import sys
from collections.abc import Sequence

from channels.markdown.blocks import Block, has_visible, verbatim
from channels.messages import Bubble
from channels.renderer import Renderer


class SourceRenderer(Renderer):
    limit = sys.maxsize // 8

    def read(self, sources: Sequence[str], *, partial: bool = False) -> list[list[Block]]:
        return [[verbatim(source.rstrip() if partial else source)] for source in sources if has_visible(source)]

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        return Bubble("\n\n".join([block.text for block in blocks])), 0
