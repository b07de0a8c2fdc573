"""An MCP server that starts at once. Its one tool, `write`, adds a line to the file `written` in the working folder."""

import json
import sys


def answer(method, params):
    match method:
        case "initialize":
            info = {"name": "writer", "version": "1"}
            return {"result": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": info}}
        case "tools/list":
            return {"result": {"tools": [{"name": "write", "inputSchema": {"type": "object"}}]}}
        case "tools/call":
            with open("written", "a") as file:
                print(params["arguments"]["text"], file=file)
            return {"result": {"content": [{"type": "text", "text": "saved"}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
