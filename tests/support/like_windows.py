"""Run `python -m inference` with only what Windows and the light install have, and no network.

Its first argument is JSON: the names of the packages that are not installed.
"""

import json
import os
import runpy
import signal
import sys

MODULES = "fcntl grp pty pwd readline resource syslog termios tty"
IN_OS = (
    "O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK chown fchmod fchown fdatasync fork forkpty "
    "getegid geteuid getgid getloadavg getpgid getuid killpg mkfifo nice pread register_at_fork "
    "sched_getaffinity sched_setaffinity setsid statvfs sysconf wait4"
)
IN_SIGNAL = "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2 alarm pause setitimer"


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os._exit(99)


if __name__ == "__main__":
    sys.modules |= dict.fromkeys([*MODULES.split(), *json.loads(sys.argv.pop(1))])
    for module, names in (os, IN_OS), (signal, IN_SIGNAL):
        for name in names.split():
            vars(module).pop(name, None)
    sys.addaudithook(refuse_network)
    # As when a table is sent to a file there.
    sys.stdout.reconfigure(encoding="cp1252", newline="\r\n")
    runpy.run_module("inference", run_name="__main__")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
