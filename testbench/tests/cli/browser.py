"""Debian's Chromium, headless, driven through a pair of pipes. It is given local files, and can resolve no host."""
import json
import os
import select
import subprocess
import tempfile
from typing import NamedTuple

from support import TIMEOUT_SECONDS

OPTIONS = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
           "--no-first-run", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND"]
CONSOLE_EVENTS = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")


class PageLoad(NamedTuple):
    requests: list  # URLs other than the page itself and data: URLs
    console_messages: list  # logs, errors and exceptions


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        root_options = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium's sandbox does not support root
        # Chromium reads commands from file descriptor 3 and writes responses to 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *OPTIONS, *root_options,
             f"--user-data-dir={self.profile.name}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.buffer, self.events, self.session = b"", [], {}
        target = self.call_method("Target.createTarget", url="about:blank")
        self.session = self.call_method("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call_method(f"{domain}.enable")

    def close(self):
        self.process.communicate(timeout=TIMEOUT_SECONDS)  # Chromium exits at EOF on its command pipe
        self.profile.cleanup()

    def receive_message(self):
        while b"\0" not in self.buffer:
            ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)
            chunk = ready and self.process.stdout.read(1 << 20)
            assert chunk, "no response from Chromium"
            self.buffer += chunk
        message, _, self.buffer = self.buffer.partition(b"\0")
        return json.loads(message)

    def call_method(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        while "id" not in (message := self.receive_message()):
            self.events.append(message)
        assert "result" in message, message
        return message["result"]

    def resize_viewport(self, width):
        self.call_method("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1,
                         mobile=False)

    def load_page(self, path, width=1120):
        self.resize_viewport(width)
        self.events = []
        self.call_method("Page.navigate", url=path.as_uri())
        while not any(event["method"] == "Page.loadEventFired" for event in self.events):
            self.events.append(self.receive_message())
        self.evaluate_expression("new Promise(requestAnimationFrame)")
        urls = [event["params"]["request"]["url"] for event in self.events
                if event["method"] == "Network.requestWillBeSent"]
        return PageLoad([url for url in urls if url != path.as_uri() and not url.startswith("data:")],
                        [event["params"] for event in self.events if event["method"] in CONSOLE_EVENTS])

    def evaluate_expression(self, expression):
        response = self.call_method("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in response, response
        return response["result"].get("value")

    def get_texts(self, selector):
        """Returns the text of each element that matches `selector`, with whitespace normalized."""
        contents = self.evaluate_expression(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(element => element.textContent)")
        return [" ".join(text.split()) for text in contents]
