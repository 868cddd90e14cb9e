"""Audio files to a table of descriptors, with no model."""

from typing import Any

import pyarrow as pa

from mudsem_torch.data.sources import read_catalogue
from mudsem_torch.devices import Device, choose_device
from mudsem_torch.muswords.hearing import Needs, features_of, listen


def extract(audio: Any, preset: int = 178, *, device: Device = None) -> pa.Table:
    """track, status, and then 66, 128 or 178 descriptors, for a folder, a file, or a list of them.

    A file that cannot be used has its status, and no values.
    """
    catalogue = read_catalogue(audio=audio)
    catalogue = listen(catalogue, Needs(features=features_of(catalogue, preset)), choose_device(device))
    features = catalogue.measures["features"]
    columns = {
        name: pa.array(values, mask=~features.present)
        for name, values in zip(features.names, features.means().T, strict=True)
    }
    return pa.table(
        {"track": catalogue.tracks["track"], "status": catalogue.tracks["audio_status"]} | columns
    )
