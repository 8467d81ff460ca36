import os
import threading
from typing import Any

from annotation.management.base import RetiloopCommand
from jobs.dispatch import take_back
from jobs.models import Worker
from retiloop.ticking import ticks


class Command(RetiloopCommand):
    help = "Run only the DICOM receiver, at RETILOOP_DICOM_ADDRESS."

    def handle(self, **options: Any) -> None:
        from learning.arrivals.dicom import listen

        receiver = listen()
        serving = threading.Thread(target=receiver.serve_forever, daemon=True)
        for _ in ticks(Worker.RECEIVER, 1):
            if serving.ident is None:
                serving.start()
                host, port, *_ = receiver.server_address
                tls = "with" if receiver.tls else "without"
                self.stdout.write(f"Receiving DICOM on {host}, port {port}, {tls} TLS.")
                self.stdout.flush()
        receiver.server_close()
        receiver.ae.shutdown()  # What is cut off was not acknowledged, so it will be sent again.
        take_back([os.getpid()])
