"""Turns relayed messages into parcels. Every bubble says whose words it shows, wherever it lands in the chat."""

import asyncio
import time
from collections.abc import Sequence

from bridge.api import Kind, Parcel
from bridge.features.rooms import lines
from bridge.features.rooms.store import Copy
from channels.bubbles import Renderer, split
from channels.markdown.blocks import Block, Container
from channels.messages import Bubble, Outgoing

OFF_LOOP_AT = 4000  # characters; more than this is laid out in a thread


async def pack(copies: Sequence[Copy], renderer: Renderer, nonce: str, reply_to: str | None = None) -> list[Parcel]:
    """Each parcel's nonce is `nonce` and a number, and its subject the copy that carries them all."""
    is_long = sum(len(copy.body or "") for copy in copies) > OFF_LOOP_AT
    shown = await asyncio.to_thread(bubbles, copies, renderer) if is_long else bubbles(copies, renderer)
    return [
        Parcel(
            Kind.SEND,
            Outgoing(bubble, f"{nonce}{index}", time.time(), None if index else reply_to, index > 0),
            subject=copies[0].carrier,
        )
        for index, bubble in enumerate(shown)
    ]


def bubbles(copies: Sequence[Copy], renderer: Renderer) -> list[Bubble]:
    return split(lines.source(copies), _Headed(renderer), whole=True, most=1)


class _Headed(Renderer):
    """Keeps the headings from the splitter, and puts them back above their quotes in each bubble."""

    def __init__(self, renderer: Renderer) -> None:
        self.limit, self._renderer = renderer.limit, renderer
        self._headings: dict[Container, Block] = {}

    def literal(self, text: str) -> Bubble:
        return self._renderer.literal(text)

    def read(self, sources: Sequence[str], *, partial: bool = False) -> list[list[Block]]:
        (blocks,) = self._renderer.read(sources)
        heading = None
        for block in blocks:
            if block.nest and heading:
                self._headings[block.nest[0]] = heading
            else:
                heading = block
        return [[block for block in blocks if block.nest] or blocks]

    def render(self, blocks: Sequence[Block]) -> tuple[Bubble, float]:
        headed, last = list[Block](), None
        for block in blocks:
            if block.nest and (heading := self._headings[block.nest[0]]) is not last:
                headed.append(last := heading)
            headed.append(block)
        return self._renderer.render(headed)
