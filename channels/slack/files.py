"""Uploads and downloads."""

import aiohttp
from yarl import URL

from channels.errors import OutcomeUnknown, Rejected, RetryLater
from channels.messages import Attachment, Chat, Upload
from channels.network import network_errors, read_up_to
from channels.slack.api import Api, http_error

TIMEOUT = aiohttp.ClientTimeout(total=300, connect=10, sock_read=60)
FILE_ORIGINS = ("https://files.slack.com", "https://files.slack-gov.com")


async def upload(api: Api, chat: Chat, file: Upload, comment: str, *, is_copy: bool) -> str:
    """Returns the file's id: Slack posts the message later, and does not say which it is."""
    try:
        slot = await api.read("files.getUploadURLExternal", filename=file.name, length=len(file.data))
        with network_errors("Slack"):
            request = api.session.post(slot["upload_url"], data=file.data, timeout=TIMEOUT)
            async with request as response:
                _check(response)
    except OutcomeUnknown as error:
        raise RetryLater(str(error)) from None  # nobody sees the file before the last step
    await api.post(
        "files.completeUploadExternal",
        chat.thread,
        is_copy=is_copy,
        files=[{"id": slot["file_id"], "title": file.name}],
        channel_id=chat.id,
        initial_comment=comment or None,
    )
    return str(slot["file_id"])


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    if not _may_get_token(api, attachment.ref):
        raise Rejected("the file is not stored at Slack")
    # aiohttp drops this header if it is redirected to another origin.
    headers = {"Authorization": f"Bearer {api.tokens['bot_token']}"}
    with network_errors("Slack"):
        async with api.session.get(attachment.ref, headers=headers, timeout=TIMEOUT) as response:
            _check(response)
            if response.content_type == "text/html" and (response.history or attachment.mime != "text/html"):
                raise Rejected("Slack sent its sign-in page in place of the file; the app needs the scope files:read")
            return await read_up_to(response, limit)


def _may_get_token(api: Api, url: str) -> bool:
    try:
        return URL(url).origin() in [URL(trusted).origin() for trusted in (*FILE_ORIGINS, api.custom_url) if trusted]
    except ValueError:
        return False


def _check(response: aiohttp.ClientResponse) -> None:
    if response.status == 429 or response.status >= 500:
        raise http_error(response.status, response.headers)
    if not response.ok:
        raise Rejected(f"HTTP {response.status} from Slack's file host")
