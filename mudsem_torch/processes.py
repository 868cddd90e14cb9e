"""What every worker process does first."""

import os
import signal
import threading
import time


def follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""

    def wait(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if all(thread.name != __name__ for thread in threading.enumerate()):
        threading.Thread(target=wait, name=__name__, args=[os.getppid()], daemon=True).start()
