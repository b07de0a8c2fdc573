"""On PYTHONPATH, it keeps a process and its children from looking up any name, as on a machine with no DNS."""

import socket

import uvloop


def loopback_only(look_up):
    def guarded(host, *arguments, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "There is no DNS here")
        return look_up(host, *arguments, **options)

    return guarded


async def _by_the_socket_module(loop, host, port, **options):
    return socket.getaddrinfo(host, port, **options)


if __name__ == "sitecustomize":
    socket.getaddrinfo = loopback_only(socket.getaddrinfo)
    uvloop.Loop.getaddrinfo = _by_the_socket_module
