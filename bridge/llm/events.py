"""Cuts a response's body into its JSON events."""

import json
from typing import Any

from pydantic_core import from_json

from bridge.llm.response import MOST_CHARACTERS

DONE = b"[DONE]"
LONGEST_EVENT = 8 * MOST_CHARACTERS


class EventStream:
    """Takes server-sent events, or the one JSON value of a server that does not stream. Raises `ValueError`."""

    def __init__(self) -> None:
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
        *lines, last = bytes(rest).split(b"\n")
        rest[:] = last
        return self._at_once(lines)

    def close(self) -> list[Any]:
        if not self._rest.startswith((b"{", b"[")):
            return self._one_by_one([bytes(self._rest), b""])
        body, self.done = _parse(bytes(self._rest)), True
        return body if isinstance(body, list) else [body]

    def _at_once(self, lines: list[bytes]) -> list[Any]:
        """Nearly every event is one line, and parsing them as one array costs a fraction of parsing each."""
        if self._begun:
            return self._one_by_one(lines)
        payloads = [payload for line in lines if line.startswith(b"data:") and (payload := line[5:].strip())]
        done = DONE in payloads
        try:
            events: list[Any] = from_json(b"[%b]" % b",".join(payloads[: payloads.index(DONE)] if done else payloads))
        except ValueError:
            return self._one_by_one(lines)
        self.done = done
        return events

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
        return from_json(source)
    except ValueError:
        return json.loads(source)  # slower, but takes half of a surrogate pair at the end of a chunk
