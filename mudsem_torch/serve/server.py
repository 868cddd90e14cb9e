"""`mudsem serve`."""

import ipaddress
import logging
import socket
from pathlib import Path

import uvicorn

from mudsem_torch.devices import Device
from mudsem_torch.errors import MudsemError
from mudsem_torch.serve.app import Served, build_app
from mudsem_torch.serve.live import LiveRun

log = logging.getLogger(__name__)


def run_server(run: Path, mood_run: Path | None, host: str, port: int, device: Device) -> None:
    served = Served(LiveRun(run, device), LiveRun(mood_run, device) if mood_run else None)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise MudsemError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Try another --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    local = ipaddress.ip_address(address).is_loopback
    if not local:
        log.warning("anyone who can reach %s can read the catalogue and its audio", host)
    app = build_app(served, frozenset(["localhost", "127.0.0.1", "::1", address, host]) if local else None)
    log.info(
        "Serving %s at http://%s:%d/ (the API is at /docs)",
        served.library,
        f"[{host}]" if ":" in host else host,
        port,
    )
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none")).run([listener])
