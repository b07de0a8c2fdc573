"""What the dashboard reads, and the few things that it can change."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from aiohttp import web

from bridge.delivery.packing import Layout
from bridge.fate import tell
from bridge.health import Health
from bridge.ids import new_id
from bridge.intake import pairing
from bridge.storage import fates, inbox, outbox, reports, transcript
from bridge.storage.reports import Reports
from bridge.web import views
from bridge.web.charts import Charts
from bridge.web.responses import Problem, json_response, picked, require_writable
from channels.messages import Chat

if TYPE_CHECKING:
    from bridge.app import App


class Dashboard:
    def __init__(self, app: "App", health: Health, reader: Reports) -> None:
        self._app, self._db, self._health, self._reader = app, app.db, health, reader
        self._charts = Charts()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/overview", self._overview),
            web.get("/api/charts", self._figures),
            web.get("/api/chats", self._chats),
            web.get("/api/transcript", self._transcript),
            web.get("/api/fate", self._fate),
            web.post("/api/turns/{id}/retry", self._retry_turn),
            web.post("/api/turns/{id}/resend", self._resend),
            web.post("/api/pairing/{code}/{verdict:approve|reject}", self._decide),
        ]

    async def _overview(self, _: web.Request) -> web.Response:
        checkup = await self._health.check()
        async with self._reader.reading() as db:
            work = {
                "counts": picked(await reports.open_counts(db), "messages turns sends"),
                "waiting": [picked(row, "kind id chat state since") for row in await reports.open_work(db)],
                "failed": [picked(row, "kind turn_id chat reason at") for row in await reports.failed_work(db)],
                "pairing": await pairing.pending(db),
            }
        platforms = [{"name": name, "trouble": platform.trouble} for name, platform in self._app.platforms.items()]
        return json_response({"now": time.time(), "causes": checkup.causes, "platforms": platforms, **work})

    async def _figures(self, _: web.Request) -> web.Response:
        async with self._reader.reading() as db:
            return json_response(await self._charts.figures(db, self._app.settings.config.assistant.timezone))

    async def _chats(self, request: web.Request) -> web.Response:
        async with self._reader.reading() as db:
            rows = await reports.recent_chats(db, request.query.get("search", "").strip())
        return json_response({"chats": [picked(row, "chat private active_at") for row in rows]})

    async def _transcript(self, request: web.Request) -> web.Response:
        chat = Chat.from_key(request.query.get("chat", ""))
        return json_response(await views.history(self._db, self._app.settings, chat, request))

    async def _fate(self, request: web.Request) -> web.Response:
        async with self._reader.reading() as db:
            found = await fates.look_up(db, request.query.get("id", "").strip(" `"))
        return json_response({"fates": [list(tell(fate)) for fate in found]})

    async def _retry_turn(self, request: web.Request) -> web.Response:
        """Its messages arrive again, and so pass the checks of today."""
        require_writable(self._db)
        turn_id, kind = request.match_info["id"], f"retry {new_id()}"
        async with self._reader.reading() as db:  # which also keeps a second click behind the first
            failed = await reports.is_failed_turn(db, turn_id)
            asked = [old.event for old in await inbox.of_turn(db, turn_id) if not old.overheard]
            if not (failed and asked):
                raise Problem(409, "That turn did not fail, has been retried already, or is no longer on record.")
            self._require_served(asked[0].chat)
            for event in asked:
                again = replace(event, sent_at=time.time(), cursor=None, may_continue=event is not asked[-1])
                if reason := await self._app.reception.accept(again, "", kind):
                    raise Problem(409, f"The message was refused: {reason}.")
        return json_response({})

    async def _resend(self, request: web.Request) -> web.Response:
        """The outbox keeps no text of what it has given up, so the whole reply goes again from the transcript."""
        require_writable(self._db)
        turn_id, courier = request.match_info["id"], self._app.courier
        async with self._reader.reading() as db:
            failed = await reports.failed_sends(db, turn_id)
            reply = next((row for row in await transcript.of_turn(db, turn_id) if row["role"] == "assistant"), None)
            if not (failed and reply):
                raise Problem(409, "That reply did not fail, has been sent again already, or is not on record.")
            self._require_served(chat := Chat.from_key(failed[0]["chat"]))
            most = self._app.settings.config.assistant.bubbles
            layout = Layout(f"{turn_id}r{failed[0]['id']:x}z", reply["mode"] != "chat", most)
            parcels = await asyncio.to_thread(courier.pack, chat, reply["text"], layout)
            await self._db.write(*map(reports.mark_resent, failed), *(outbox.add(chat, p, turn_id) for p in parcels))
        courier.wake(chat)
        return json_response({})

    async def _decide(self, request: web.Request) -> web.Response:
        require_writable(self._db)
        decide = pairing.approve if request.match_info["verdict"] == "approve" else pairing.reject
        if not await decide(self._db, request.match_info["code"]):
            raise Problem(404, "No request with that code is waiting. It may have expired.")
        return json_response({})

    def _require_served(self, chat: Chat) -> None:
        if not self._app.courier.serves(chat):
            raise Problem(409, f"{chat.platform} is not configured.")
