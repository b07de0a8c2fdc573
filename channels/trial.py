"""Proves a channel in a real chat, and removes what it posted. It never listens, so it is safe beside a running bot."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from channels.bubbles import split
from channels.checks import Finding, failed, ok, warning
from channels.contract import Channel
from channels.errors import FormatRejected, OutcomeUnknown, Rejected, RetryLater, SendError
from channels.messages import Bubble, Chat, Outgoing, Upload

T = TypeVar("T")

ATTEMPTS = 3
# A channel need not search for a message so fresh that the platform would drop its repeat.
SEARCHED_AGE = 300
SAMPLE = """\
## Formatting

**Bold**, *italic*, ~~struck~~, `code`, a [link](https://example.com), 1 < 2 & 3, привет, 你好 👋

> A quotation

1. A list
   - with a level below

```python
print("code")
```

| Table | Count |
|---|--:|
| row | 1 |

"""
FILLER = "This sentence fills the message, to try the longest that the platform takes. "
LONGEST = 100_000  # characters, for a platform that has no limit
FILE = Upload("chatbridge-test.txt", "text/plain", b"A test of chatbridge.\n")
REMOVE = "Look in the chat, and delete by hand what is left of the test."


class Trial:
    """`report` hears of each step as it ends. `seconds` limits each call."""

    def __init__(
        self, channel: Channel, chat: Chat, report: Callable[[Finding], None], seconds: float, *, pace: bool = True
    ) -> None:
        self._channel, self._chat, self._report, self._seconds = channel, chat, report, seconds
        rates = channel.capabilities.private_rates if pace else ()
        self._pause = max((rate.seconds / rate.calls for rate in rates), default=0)
        self._title = f"chatbridge test {secrets.token_hex(4)}"
        self._has_history = channel.can("find")
        self._posted: dict[str, Outgoing] = {}  # by id
        self._doubtful: list[Outgoing] = []  # sent with no answer

    async def run(self) -> None:
        try:
            if await self._step("Posting", self._post, "Check the chat's id, and that the bot may write there."):
                await self._step("Formatting", self._format, "Let the bot post links and several messages in a row.")
                if self._channel.can("edit"):
                    await self._step("Editing", self._edit, "Let the bot edit its messages, or set preview = false.")
                if self._channel.can("upload"):
                    await self._step("Uploading", self._upload, "Let the bot send files there.")
                await self._step("Reading back", self._read_back, "Let the bot read the chat's history.")
        finally:
            if self._posted or self._doubtful:
                await self._step("Deleting", self._delete, REMOVE)

    async def _step(self, name: str, step: Callable[[], Awaitable[Finding]], remedy: str) -> bool:
        try:
            finding = await step()
        except FormatRejected as error:
            finding = failed(f"the content was refused: {error}.", f"{remedy} If that is so, report it as a bug.")
        except Rejected as error:
            finding = failed(f"it was refused: {error}.", remedy)
        except SendError as error:
            finding = failed(f"the call failed: {error}.", "Check the network and the token, and try again.")
        self._report(replace(finding, text=f"{name}: {finding.text}"))
        return not finding.is_failure

    async def _post(self) -> Finding:
        await self._send(self._channel.renderer.literal(f"{self._title}. These messages go away in a moment."))
        return ok("a message was accepted.")

    async def _format(self) -> Finding:
        renderer = self._channel.renderer
        bubbles = split(SAMPLE + FILLER * (min(renderer.limit, LONGEST) // len(FILLER) + 1), renderer, whole=True)
        for bubble in bubbles:
            await self._send(bubble)
        return ok(f"a long reply with styles, a list, code and a table was accepted, as {len(bubbles)} messages.")

    async def _edit(self) -> Finding:
        message_id, message = next(iter(self._posted.items()))
        (bubble,) = split(f"{self._title}, **edited**.", self._channel.renderer, whole=True)
        edited = replace(message, bubble=bubble)
        await self._call(partial(self._channel.edit, self._chat, message_id, edited))
        self._posted[message_id] = edited
        return ok("the change was accepted.")

    async def _upload(self) -> Finding:
        await self._send(Bubble(""), FILE)  # on Slack, a caption could outlast the file
        return ok("a file was accepted.")

    async def _read_back(self) -> Finding:
        if not self._has_history:
            text = "not tried, since this platform shows a bot no history."
            return warning(text, "Nothing to mend. A message whose sending was cut off may appear twice there.")
        message_id, message = next(iter(self._posted.items()))
        if await self._find(message) != message_id:
            remedy = "Let the bot read the chat's history, and check this machine's clock."
            return failed("the first message was not found in the history.", remedy)
        return ok("the first message was found in the history.")

    async def _delete(self) -> Finding:
        if not self._channel.can("delete"):
            return warning("not tried, since a bot cannot delete its messages on this platform.", REMOVE)
        unsure = len(self._doubtful)
        for message in self._doubtful:
            with suppress(SendError):
                if message_id := await self._find(message):
                    self._posted[message_id], unsure = message, unsure - 1
        errors = []
        for message_id in self._posted:
            try:
                await self._call(partial(self._channel.delete, self._chat, message_id))
            except SendError as error:
                errors.append(error)
        if errors:
            return failed(f"{len(errors)} of {len(self._posted)} messages may be left: {errors[0]}.", REMOVE)
        if unsure:
            return warning("a message whose sending got no answer may be left.", REMOVE)
        return ok("all that was posted has been deleted.")

    async def _send(self, bubble: Bubble, file: Upload | None = None) -> str:
        message = Outgoing(bubble, secrets.token_hex(10), time.time(), silent=True)

        async def attempt() -> str:
            self._doubtful.append(message)  # and it stays so after a timeout or Ctrl-C
            try:
                channel, chat = self._channel, self._chat
                message_id = await (channel.upload(chat, file, message) if file else channel.send(chat, message))
            except (Rejected, RetryLater):
                self._doubtful.pop()
                raise
            self._posted[message_id] = self._doubtful.pop()
            return message_id

        return await self._call(attempt)

    async def _find(self, message: Outgoing) -> str | None:
        aged = replace(message, created_at=message.created_at - SEARCHED_AGE)
        return await self._call(partial(self._channel.find, self._chat, aged, None))

    async def _call(self, call: Callable[[], Awaitable[T]], attempts: int = ATTEMPTS) -> T:
        """Keeps to the chat's rate, and waits out a short limit, which a running bot may have used up."""
        await asyncio.sleep(self._pause)
        try:
            async with asyncio.timeout(self._seconds):
                return await call()
        except TimeoutError:
            raise OutcomeUnknown(f"no answer within {self._seconds:g} s") from None
        except RetryLater as error:
            if attempts == 1 or error.after is None or error.after > self._seconds:
                raise
            await asyncio.sleep(error.after)
        return await self._call(call, attempts - 1)
