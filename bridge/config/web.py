from pydantic import Field

from bridge.config.values import NO_SECRET, Key, Table


class Web(Table):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=8765, ge=0, le=65535, strict=True)
    token: Key = NO_SECRET
