"""A run folder, as it is now."""

import logging
from pathlib import Path

from mudsem_torch.devices import Device
from mudsem_torch.errors import MudsemError
from mudsem_torch.library import Library, load
from mudsem_torch.library.storage import MANIFEST, find_model

log = logging.getLogger(__name__)


class LiveRun:
    """Each look costs one `stat` of the manifest, which a writer replaces."""

    def __init__(self, run: Path, device: Device) -> None:
        self.manifest, self.device = find_model(run.expanduser()) / MANIFEST, device
        self.stamp = self._stamp()
        self.library = load(self.manifest.parent, device)

    def current(self) -> Library:
        """If the folder has been damaged or taken away, the last library that opened."""
        if (stamp := self._stamp()) != self.stamp:
            self.stamp = stamp
            try:
                self.library = load(self.manifest.parent, self.device)
            except MudsemError as error:
                log.warning("still serving the earlier index: %s", error)
        return self.library

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self.manifest.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns
