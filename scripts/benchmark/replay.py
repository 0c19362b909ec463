"""Serves many copies of one recorded Deployment: lists, watches and patches, over plain HTTP."""

import asyncio
import json
import re
import threading
import urllib.parse
import uuid

from load import NAMESPACES, name_of, namespace_of
from plane import Json

DISCOVERY: dict[str, Json] = {}
for group, version, plural, kind in [("apps", "v1", "deployments", "Deployment"), ("batch", "v1", "cronjobs", "CronJob"),
                                     ("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler")]:
    served = {"groupVersion": f"{group}/{version}", "version": version}
    DISCOVERY[f"/apis/{group}"] = {"kind": "APIGroup", "versions": [served], "preferredVersion": served}
    DISCOVERY[f"/apis/{group}/{version}"] = {"resources": [{"name": plural, "kind": kind, "namespaced": True}]}


class Replay:
    def __init__(self, recorded: Json, size: int) -> None:
        self.patches = 0
        self.lists = 0
        self._version = 1
        self._states: list[tuple[int, int, dict[str, str]]] = [(1, 3, {})] * size
        self._watches: dict[str, asyncio.StreamWriter] = {}
        template = json.loads(json.dumps(recorded).replace(name_of(0), "%(name)s"))
        template["metadata"] |= {"namespace": "%(ns)s", "uid": "%(uid)s", "resourceVersion": "%(version)d",
                                 "annotations": "%(annotations)s"}
        template["spec"]["replicas"] = "%(replicas)d"
        text = json.dumps(template, separators=(",", ":")).replace("25%", "25%%")
        self._template = re.sub(r'"(%\((annotations|replicas)\).)"', r"\1", text)
        self._loop = asyncio.new_event_loop()
        server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def force_uptime(self, on: bool) -> None:
        metadata = {"name": "batch", "namespace": namespace_of(0), "resourceVersion": "1",
                    "annotations": {"downscaler/force-uptime": "true"}}
        self._loop.call_soon_threadsafe(self._emit, "pods", "ADDED" if on else "DELETED", json.dumps({"metadata": metadata}))

    def expire_watch(self) -> None:
        self._loop.call_soon_threadsafe(self._emit, "deployments", "ERROR", '{"code":410}')

    def _emit(self, plural: str, change: str, body: str) -> None:
        if (watch := self._watches.get(plural)) and not watch.is_closing():
            watch.write(f'{{"type":"{change}","object":{body}}}\n'.encode())

    def _deployment(self, number: int) -> str:
        version, replicas, annotations = self._states[number]
        return self._template % {"name": name_of(number), "ns": namespace_of(number), "uid": uuid.UUID(int=number),
                                 "version": version, "replicas": replicas, "annotations": json.dumps(annotations)}

    def _patch(self, number: int, patch: Json) -> str:
        annotations = self._states[number][2] | patch["metadata"]["annotations"]
        self._version += 1
        self._states[number] = (self._version, patch["spec"]["replicas"], {key: text for key, text in annotations.items() if text})
        self.patches += 1
        body = self._deployment(number)
        self._emit("deployments", "MODIFIED", body)
        return body

    def _list(self, plural: str, query: dict[str, str]) -> str:
        items, metadata = [], {"resourceVersion": str(self._version)}
        if plural == "namespaces":
            items = [json.dumps({"metadata": {"name": namespace_of(number)}}) for number in range(NAMESPACES)]
        elif plural == "deployments":
            first = int(query.get("continue", 0))
            end = min(first + int(query["limit"]), len(self._states))
            items = [self._deployment(number) for number in range(first, end)]
            metadata["continue"] = str(end) if end < len(self._states) else ""
            self.lists += not metadata["continue"]
        return f'{{"kind":"List","metadata":{json.dumps(metadata)},"items":[{",".join(items)}]}}'

    def _answer(self, method: str, path: str, query: dict[str, str], body: bytes) -> tuple[int, str]:
        last = path.rpartition("/")[2]
        if "/configmaps" in path:
            return 403, "{}"  # So the daemon keeps no status, which only a real server can store.
        if method == "PATCH":
            return 200, self._patch(int(last.rpartition("-")[2]), json.loads(body))
        if method == "POST":
            return 201, "{}"
        if "limit" in query:
            return 200, self._list(last, query)
        return (200, json.dumps(DISCOVERY[path])) if path in DISCOVERY else (404, "{}")

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = re.search(r"Content-Length: (\d+)", head)
                body = await reader.readexactly(int(length[1])) if length else b""
                method, target, _ = head.split(" ", 2)
                path, _, encoded = target.partition("?")
                query = dict(urllib.parse.parse_qsl(encoded))
                if "watch" in query:
                    self._watches[path.rpartition("/")[2]] = writer
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    status, reply = self._answer(method, path, query, body)
                    writer.write(f"HTTP/1.1 {status} OK\r\nContent-Length: {len(reply)}\r\n\r\n{reply}".encode())
        except (OSError, asyncio.IncompleteReadError):
            writer.close()
