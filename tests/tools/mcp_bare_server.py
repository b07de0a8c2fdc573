"""MCP on the bare wire, as today's SDK does not speak it. An early server crashes on a method that it does not know."""

import json
import sys

KIND = sys.argv[1]
STATELESS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "public"} if KIND == "stateless" else {}


def answer(method, params):
    match method:
        case "initialize" if STATELESS:
            return {"error": {"code": -32601, "message": "Method not found"}}
        case "initialize":
            info = {"name": KIND, "version": "1"}
            return {"result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": info}}
        case "server/discover" if STATELESS:
            return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}} | STATELESS}
        case "tools/list":
            page = int(params.get("cursor") or 0)
            more = {"nextCursor": str(page + 1)} if page < 2 or KIND == "endless" else {}
            return {
                "result": {"tools": [{"name": f"page{page}", "inputSchema": {"type": "object"}}]} | more | STATELESS
            }
    sys.exit(f"unknown method {method}")


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
