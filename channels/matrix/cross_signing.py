"""Gives the account an identity that vouches for the bot's device. Apps may withhold keys from a device without one."""

import logging

from vodozemac import Account

from channels.matrix.api import Api, HomeserverRefusal, compact, password_proof, path
from channels.matrix.events import Json, get
from channels.matrix.store import Store

log = logging.getLogger(__name__)

IDENTITY = "identity"
NO_PICKLE_KEY = bytes(32)  # the folder's permissions are what protects them
RESET = "Allow a reset of the account's identity on the homeserver's account page, and restart the bot."


async def cross_sign(api: Api, store: Store, password: str, device: Json) -> None:
    """An identity that an app made for the account is replaced, since the bot lacks its private keys."""
    user = device["user_id"]
    if not (pickles := await store.load(IDENTITY)):
        await store.save({IDENTITY: (pickles := [Account().pickle(NO_PICKLE_KEY) for _ in range(3)])})
    # Each serves only as a signing key.
    master, self_signing, user_signing = (Account.from_pickle(pickle, NO_PICKLE_KEY) for pickle in pickles)
    published = await published_keys(api, user)
    is_ours = _name(self_signing) in get(dict, published, "self_signing_keys", user, "keys")
    try:
        if not is_ours:
            keys = {
                "master_key": _public(master, user, "master"),
                "self_signing_key": _signed(_public(self_signing, user, "self_signing"), master),
                "user_signing_key": _signed(_public(user_signing, user, "user_signing"), master),
            }
            await _publish(api, keys, password_proof(user, password))
        if not (is_ours and is_cross_signed(published, user, device["device_id"])):
            signed = {user: {device["device_id"]: _signed(device, self_signing)}}
            if (await api.post(path("keys", "signatures", "upload"), signed)).get("failures"):
                log.warning("The homeserver refused the signature of the bot's device.")
    except HomeserverRefusal as refusal:
        log.warning("The bot's device is not cross-signed, so some apps will not talk to it: %s. %s", refusal, RESET)


async def published_keys(api: Api, user: str) -> Json:
    return await api.post(path("keys", "query"), {"device_keys": {user: []}})


def is_cross_signed(published: Json, user: str, device: str) -> bool:
    signatures = get(dict, published, "device_keys", user, device, "signatures", user)
    return any(name in signatures for name in get(dict, published, "self_signing_keys", user, "keys"))


async def _publish(api: Api, keys: Json, proof: Json) -> None:
    where = path("keys", "device_signing", "upload")
    try:
        await api.post(where, keys)
    except HomeserverRefusal as refusal:
        if refusal.status != 401:
            raise
        await api.post(where, keys | {"auth": proof | {"session": refusal.body.get("session")}})


def _name(key: Account) -> str:
    return f"ed25519:{key.ed25519_key.to_base64()}"


def _public(key: Account, user: str, usage: str) -> Json:
    return {"user_id": user, "usage": [usage], "keys": {_name(key): key.ed25519_key.to_base64()}}


def _signed(value: Json, key: Account) -> Json:
    bare = {name: each for name, each in value.items() if name != "signatures"}
    signature = {_name(key): key.sign(compact(bare).encode()).to_base64()}
    return bare | {"signatures": {value["user_id"]: get(dict, value, "signatures", value["user_id"]) | signature}}
