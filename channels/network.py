"""The route of every outgoing connection."""

import aiohttp


def connector() -> aiohttp.TCPConnector:
    """Every aiohttp session connects through one of these. Callers cap their own connections."""
    return aiohttp.TCPConnector(limit=0)
