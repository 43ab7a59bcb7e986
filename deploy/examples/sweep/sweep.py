"""Tries learning rates and batch sizes for the digits model, one call each, and prints the best."""

import itertools
import os
import sys
from concurrent.futures import as_completed
from pathlib import Path
from typing import NamedTuple, cast

from tqdm import tqdm

import rota

# Workers get this process's sys.path, and so find train.py too.
sys.path.append(str(Path(__file__).resolve().parents[1] / "digits"))

RATES = (0.003, 0.01, 0.03, 0.1)
BATCH_SIZES = (16, 32, 64)
EPOCHS = 5


class Trial(NamedTuple):
    accuracy: float
    rate: float
    batch_size: int
    node: str

    def __str__(self) -> str:
        return f"rate {self.rate}, batch {self.batch_size}: {self.accuracy:.2%} on {self.node}"


def run_trial(rate: float, batch_size: int) -> Trial:
    # Only a worker's first call pays for these, and the client never does.
    import torch
    import train

    training, held_out = train.load_data()
    model = train.make_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=rate, momentum=0.9)
    batches = torch.utils.data.DataLoader(training, batch_size=batch_size, shuffle=True)
    for _ in range(EPOCHS):
        train.train_epoch(model, optimizer, batches)
    accuracy = cast(float, train.evaluate(model, held_out)["accuracy"])
    return Trial(accuracy, rate, batch_size, os.environ["ROTA_NODE"])


def main() -> None:
    with rota.Executor(name="sweep") as executor:
        grid = itertools.product(RATES, BATCH_SIZES)
        futures = [executor.submit(run_trial, rate, batch_size) for rate, batch_size in grid]
        trials = []
        for future in tqdm(as_completed(futures), total=len(futures), unit="trial"):
            trials.append(future.result())
            tqdm.write(str(trials[-1]))
    print(f"Best: {max(trials)}")


if __name__ == "__main__":
    main()
