"""Who may use the bot."""

import functools
import logging

from bridge.config.schema import PLATFORMS, Config
from bridge.storage.chats import ChatRecord
from channels.messages import Chat, Incoming, Sender

log = logging.getLogger(__name__)


def account(event: Incoming) -> str:
    return f"{event.chat.platform}:{event.sender.id}"


def is_admin(config: Config, platform: str, sender: Sender) -> bool:
    if platform not in PLATFORMS:
        return True  # whoever sits at the terminal can read the config
    table = config.platforms.get(platform)
    return table is not None and not table.admins.isdisjoint((sender.id, *sender.roles))


def is_allowed(config: Config, record: ChatRecord, sender: Sender) -> bool:
    table = config.platforms.get(record.chat.platform)
    listed = table is not None and not table.allow.isdisjoint(("*", sender.id, *sender.roles, *record.ids))
    return listed or is_admin(config, record.chat.platform, sender)


@functools.lru_cache(maxsize=1000)  # once for each, however often they write
def log_stranger(chat: Chat, sender_id: str, name: str, private: bool) -> None:
    others = "" if private else f', or "{chat.id}" for everyone in that chat'
    log.warning(
        'Ignored %r on %s. To admit them, add "%s" to allow under [%s]%s.',
        name,
        chat.platform,
        sender_id,
        chat.platform,
        others,
    )
