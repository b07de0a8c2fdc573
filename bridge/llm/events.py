"""Cuts a response's body into its JSON events."""

import contextlib
import json
import re
from typing import Any

from msgspec.json import Decoder, decode

from bridge.llm.response import MOST_CHARACTERS

DONE = b"[DONE]"
LONGEST_EVENT = 8 * MOST_CHARACTERS
_PAYLOAD = re.compile(rb"\ndata: ?(.*)")


class EventStream:
    """Takes server-sent events, or the one JSON value of a server that does not stream. Raises `ValueError`."""

    def __init__(self, decoder: Decoder[Any]) -> None:
        self._decode_all = decoder.decode
        self.done = False  # the server has said that nothing follows
        self._rest = bytearray()  # after the last whole line
        self._begun = bytearray()  # an event of several lines

    def feed(self, chunk: bytes) -> list[Any]:
        rest = self._rest
        rest += chunk
        if len(rest) + len(self._begun) > LONGEST_EVENT:
            raise ValueError("an event has no end")
        if b"\n" not in chunk or rest.startswith((b"{", b"[")):
            return []
        lines, _, rest[:] = (b"\n" + rest).rpartition(b"\n")
        if not self._begun:
            # Nearly every event is one line, and parsing them as one array costs a fraction of parsing each.
            payloads = _PAYLOAD.findall(lines)
            done = bool(payloads) and payloads[-1].strip() == DONE
            with contextlib.suppress(ValueError):
                events: list[Any] = self._decode_all(b"[%b]" % b",".join(payloads[:-1] if done else payloads))
                self.done = done
                return events
        return self._one_by_one(lines.split(b"\n")[1:])

    def close(self) -> list[Any]:
        if not self._rest.startswith((b"{", b"[")):
            return self._one_by_one([bytes(self._rest), b""])
        body, self.done = _parse(bytes(self._rest)), True
        return body if isinstance(body, list) else [body]

    def _one_by_one(self, lines: list[bytes]) -> list[Any]:
        events, begun = [], self._begun
        for line in lines:
            payload = line[5:].strip() if line.startswith(b"data:") else b""
            if begun and (payload == DONE or not line.strip()):
                events.append(_parse(bytes(begun)))
                begun.clear()
            if payload == DONE:
                self.done = True
                break
            if begun:
                begun += b"\n" + payload
            elif payload:
                try:
                    events.append(_parse(payload))  # some servers put no blank line between events
                except ValueError:
                    begun += payload
        return events


def _parse(source: bytes) -> Any:
    try:
        return decode(source)
    except ValueError:
        return json.loads(source)  # slower, but takes half of a surrogate pair at the end of a chunk
