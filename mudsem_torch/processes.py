"""What every worker process does first."""

import multiprocessing
import os
import signal
import threading


def follow_parent() -> None:
    """Ctrl-C is the parent's to handle, and a worker does not outlive it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
