"""Headless Chromium, driven over a pipe by its DevTools protocol, which needs no driver and no port."""

import base64
import contextlib
import fcntl
import itertools
import json
import os
import select
import shutil
import signal

from tests.cuda.devices import require

_FLAGS = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
_PATIENCE = 120  # seconds


class Browser:
    def __init__(self, commands, replies):
        self._commands, self._replies, self._unread = commands, replies, b""
        self._numbers, self._session, self._events = itertools.count(), {}, []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")

    def open(self, path, width=1200):
        self._call(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        self._events.clear()
        self._call("Page.navigate", url=path.resolve().as_uri())
        while not self._heard("Page.loadEventFired"):
            self._receive()

    def evaluate(self, expression):
        reply = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def press(self, key, code):
        for kind in ("keyDown", "keyUp"):
            self._call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def screenshot(self, path):
        path.write_bytes(
            base64.b64decode(self._call("Page.captureScreenshot", captureBeyondViewport=True)["data"])
        )

    def complaints(self):
        """Exceptions, breaches of the security policy, and whatever else reached the console."""
        return self._heard("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self):
        urls = (event["request"]["url"] for event in self._heard("Network.requestWillBeSent"))
        return [url for url in urls if not url.startswith("data:")]

    def _heard(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def _call(self, method, **params):
        message = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(message).encode() + b"\0")
        self._commands.flush()
        while (reply := self._receive()).get("id") != message["id"]:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], _PATIENCE)[0], "Chromium does not answer"
            more = self._replies.read(1 << 20)
            assert more, "Chromium has stopped"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(text))
        return self._events[-1]


@contextlib.contextmanager
def start_browser(folder):
    require("chromium", program := shutil.which("chromium") or shutil.which("chromium-browser"))
    flags = [*_FLAGS, f"--user-data-dir={folder}", *["--no-sandbox"] * (os.geteuid() == 0)]
    (its_input, commands), (replies, its_output) = os.pipe(), os.pipe()
    # Chromium reads descriptor 3 and writes 4, so its ends must not be either of those yet.
    ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
    actions = [(os.POSIX_SPAWN_DUP2, end, number) for end, number in zip(ends, (3, 4), strict=True)]
    actions += [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    process = os.posix_spawn(program, [program, *flags], os.environ, file_actions=actions, setpgroup=0)
    for end in (its_input, its_output, *ends):
        os.close(end)
    try:
        with os.fdopen(commands, "wb") as writer, os.fdopen(replies, "rb", buffering=0) as reader:
            yield Browser(writer, reader)
    finally:
        os.killpg(process, signal.SIGKILL)
        os.waitpid(process, 0)
