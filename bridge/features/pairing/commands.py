"""/pair."""

from bridge.api import CommandCall
from bridge.features.pairing import store
from channels.bubbles import escape


async def pair(call: CommandCall) -> str:
    if not call.admin:
        return call.say("pair_admins_only")
    verb, _, rest = " ".join(call.argument.split()).partition(" ")
    match verb.lower():
        case "":
            return await _waiting(call) if call.record.private else call.say("pair_help")
        case "reject":
            return call.say("pair_rejected" if await store.reject(call.db, rest) else "pair_unknown")
        case "remove":
            removed = await store.revoke(call.db, rest.strip("`"))
            return call.say("pair_removed" if removed else "pair_not_paired")
    account = await store.approve(call.db, call.argument)
    return call.say("pair_approved", account=account) if account else call.say("pair_unknown")


async def _waiting(call: CommandCall) -> str:
    lines = [f"- `{each.code}` `{each.account}` {escape(each.name)}" for each in await store.pending(call.db)]
    return "\n\n".join(["\n".join(lines) or call.say("pair_nobody"), call.say("pair_help")])
