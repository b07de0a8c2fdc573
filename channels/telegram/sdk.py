"""What the adapter takes from aiogram. Import it from here, and not from aiogram itself.

aiogram builds a validator for each of its types as it is imported, which takes 120 MB and over a second. The adapter
passes plain dicts, so here each is left to be built at its first use.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel


@contextlib.contextmanager
def _validators_put_off() -> Iterator[None]:
    rebuild, names = vars(BaseModel)["model_rebuild"], dict[str, Any]()

    def put_off(model: type[BaseModel], /, **options: Any) -> Any:
        if not (model.__module__.startswith("aiogram.") and "_types_namespace" in options):
            return rebuild.__func__(model, **options)
        names.update(options["_types_namespace"])
        return None

    BaseModel.model_rebuild = classmethod(put_off)  # type: ignore[assignment, method-assign]
    try:
        yield
    finally:
        BaseModel.model_rebuild = rebuild  # type: ignore[method-assign]
    for each in (*vars(types).values(), *vars(methods).values()) if names else ():
        if isinstance(each, type) and issubclass(each, BaseModel):
            each.__pydantic_parent_namespace__ = names  # where pydantic looks for the types that a model names


with _validators_put_off():
    from aiogram import Bot as Bot
    from aiogram import exceptions as exceptions
    from aiogram import methods, types
    from aiogram.client.session.aiohttp import AiohttpSession as AiohttpSession
    from aiogram.client.session.base import BaseSession as BaseSession
    from aiogram.client.telegram import PRODUCTION as PRODUCTION
    from aiogram.client.telegram import TelegramAPIServer as TelegramAPIServer
    from aiogram.methods import Response as Response
    from aiogram.methods import TelegramMethod as TelegramMethod
    from aiogram.types import BufferedInputFile as BufferedInputFile
    from aiogram.types import Message as Message
