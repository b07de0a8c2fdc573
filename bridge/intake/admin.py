"""The commands and background work of access and budgets."""

import asyncio
import hashlib
import time
from functools import partial
from typing import TYPE_CHECKING

from bridge.commands.registry import Call, Command
from bridge.delivery.packing import Layout
from bridge.intake import claim, pairing
from bridge.intake.budgets import Budgets, show_usage
from bridge.storage import accounts, usage
from bridge.workers import Bell
from channels.bubbles import escape
from channels.messages import Chat

if TYPE_CHECKING:
    from bridge.app import App

LOOK_SECONDS = 2  # for approvals from the command line, which is another process
TIDY_SECONDS = 300


def attach(app: "App") -> None:
    budgets = Budgets(app.db, app.settings)
    app.services.objections.append(budgets.object_to)
    app.services.on_finish.append(budgets.charge)
    app.commands.add(Command("usage", show_usage), Command("pair", _pair, takes_arguments=True))
    app.jobs.append(partial(_tidy, app))
    if app.platforms.keys() & app.settings.config.platforms.keys():
        approved = Bell()
        app.db.subscribe(pairing.APPROVED, lambda _: approved.stir())
        app.jobs += [partial(_welcome, app, approved), partial(claim.keep_offering, app.db, app.settings)]


async def _pair(call: Call) -> str:
    if not call.admin:
        return call.say("pair_admins_only")
    verb, _, rest = " ".join(call.argument.split()).partition(" ")
    match verb.lower():
        case "":
            return await _waiting(call) if call.record.private else call.say("pair_help")
        case "reject":
            return call.say("pair_rejected" if await pairing.reject(call.db, rest) else "pair_unknown")
        case "remove":
            removed = await accounts.revoke(call.db, rest.strip("`"))
            return call.say("pair_removed" if removed else "pair_not_paired")
    account = await pairing.approve(call.db, call.argument)
    return call.say("pair_approved", account=account) if account else call.say("pair_unknown")


async def _waiting(call: Call) -> str:
    lines = [f"- `{each.code}` `{each.account}` {escape(each.name)}" for each in await pairing.pending(call.db)]
    return "\n\n".join(["\n".join(lines) or call.say("pair_nobody"), call.say("pair_help")])


async def _welcome(app: "App", approved: Bell) -> None:
    """Tells those who have been admitted. The nonce comes from the code, so two workers send one message."""
    while True:
        for row in await accounts.approved(app.db):
            if app.courier.serves(chat := Chat.from_key(row["chat"])):
                layout = Layout(hashlib.sha256(f"{row['account']} {row['code']}".encode()).hexdigest()[:16])
                welcome = app.courier.post(
                    chat, app.settings.wording_in(chat).say("pairing_done", row["locale"]), layout
                )
                await app.db.write(*welcome, accounts.close_request(row["account"]))
                app.courier.wake(chat)
        await approved.wait(LOOK_SECONDS)


async def _tidy(app: "App") -> None:
    while True:
        await asyncio.sleep(TIDY_SECONDS)
        oldest_judged = time.time() - 3600 * app.settings.config.limits.catch_up_hours
        await app.db.write(*accounts.drop_expired(), *usage.drop_expired(oldest_judged))
