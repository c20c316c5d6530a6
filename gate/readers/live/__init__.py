"""With `--live`, what each environment's own cluster says to it."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_live(reading: Reading, model: Model) -> Model:
    if not reading.live:
        return model
    from gate.readers.live.asking import ask_clusters

    return ask_clusters(reading, reading.live, model)
