"""A released Firefox, which Playwright cannot drive, through its WebDriver socket, Marionette."""

import json
import socket
import subprocess
from contextlib import contextmanager

from tests.support.site import wait_for

KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "Delete": "\ue017", "Space": " "}
KEYS |= {"Shift": "\ue008", "Control": "\ue009", "ArrowRight": "\ue014"}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.send("NewSession")
        self.send("SetWindowRect", width=1366, height=850)

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result and result.get("value")

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def wait_until(self, expression):
        wait_for(lambda: self.evaluate(expression), 60, expression)

    def press(self, *chords):
        """Each is a key, or keys that are held together, such as `Shift+A`."""
        actions = []
        for chord in chords:
            keys = [KEYS.get(key, key) for key in chord.split("+")]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self._perform("key", actions)

    def drag(self, *points):
        """With one point, it is a click."""
        first, *moves = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, down, *moves, up])

    def wheel(self, point, down):
        x, y = map(round, point)
        self._perform("wheel", [{"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": down}])

    def _perform(self, device, actions):
        self.send("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _read(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def launch_firefox(path, profile):
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            written = profile / "MarionetteActivePort"
            port = wait_for(lambda: written.exists() and written.read_text(), what="Firefox")
            with socket.create_connection(("127.0.0.1", int(port)), 120) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()
