"""Trains a small network on scikit-learn's digits, across the pods of a Rota job.

A new attempt goes on from the last checkpoint, and ends with the very weights of an undisturbed
run: the checkpoint holds the optimizer too, and an epoch's order follows from its number alone.
"""

import argparse
import hashlib
import io
import json
import os
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

SEED = 0
BATCH_OF_POD = 16
PEER_TIMEOUT = timedelta(minutes=5)


def load_data() -> tuple[TensorDataset, TensorDataset]:
    """The training set and the held-out set."""
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target, dtype=torch.int64)
    train, held_out = train_test_split(
        range(len(labels)), test_size=0.2, stratify=digits.target, random_state=SEED
    )
    return (
        TensorDataset(images[train], labels[train]),
        TensorDataset(images[held_out], labels[held_out]),
    )


def make_model() -> nn.Module:
    torch.manual_seed(SEED)
    return nn.Sequential(
        nn.Conv2d(1, 16, kernel_size=3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * 4 * 4, 64),
        nn.ReLU(),
        nn.Linear(64, 10),
    )


def write_atomically(path: Path, content: bytes) -> None:
    """After a kill or a power cut the file is whole, or as it was."""
    draft = path.with_name("draft")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def checkpoints_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("epoch-*.pt"), key=lambda path: int(path.stem.split("-")[1]))


def save(folder: Path, epoch: int, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    state = {"epoch": epoch, "model": model.state_dict(), "optimizer": optimizer.state_dict()}
    content = io.BytesIO()
    torch.save(state, content)
    write_atomically(folder / f"epoch-{epoch}.pt", content.getvalue())
    for older in checkpoints_in(folder)[:-1]:
        older.unlink()


def restore(folder: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of epochs that are done."""
    checkpoints = checkpoints_in(folder)
    if not checkpoints:
        return 0
    state = torch.load(checkpoints[-1])
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    return int(state["epoch"])


def train_epoch(model: nn.Module, optimizer: torch.optim.Optimizer, batches: DataLoader) -> float:
    """Returns this pod's mean loss."""
    total = 0.0
    for images, labels in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(batches)


def evaluate(model: nn.Module, held_out: TensorDataset) -> dict[str, object]:
    images, labels = held_out.tensors
    with torch.no_grad():
        correct = int((model(images).argmax(dim=1) == labels).sum())
    weights = b"".join(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    return {
        "accuracy": round(correct / len(labels), 4),
        "correct": correct,
        "images": len(labels),
        "weights": hashlib.sha256(weights).hexdigest(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--output", type=Path, help="one job's own folder (default: runs/JOB)")
    arguments = parser.parse_args()
    if "ROTA_JOB_ID" not in os.environ:
        parser.error("this runs as a Rota job; try `rota run job.yaml`")
    folder = arguments.output or Path("runs", os.environ["ROTA_JOB_ID"])
    folder.mkdir(parents=True, exist_ok=True)

    torch.set_num_threads(1)
    torch.use_deterministic_algorithms(True)
    dist.init_process_group("gloo", timeout=PEER_TIMEOUT)
    leads = dist.get_rank() == 0

    train, held_out = load_data()
    sampler = DistributedSampler(train, seed=SEED)
    batches = DataLoader(train, batch_size=BATCH_OF_POD, sampler=sampler)
    model = make_model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    # All pods read the same checkpoint: the next cannot be written until each has trained.
    done = restore(folder, model, optimizer)
    print(f"process {os.getpid()} starts after epoch {done}", flush=True)

    shared = nn.parallel.DistributedDataParallel(model)
    for epoch in range(done + 1, arguments.epochs + 1):
        sampler.set_epoch(epoch)
        loss = train_epoch(shared, optimizer, batches)
        if leads:
            save(folder, epoch, model, optimizer)
            print(f"epoch {epoch}: loss {loss:.6f}", flush=True)

    if leads:
        result = json.dumps(evaluate(model, held_out))
        write_atomically(folder / "result.json", f"{result}\n".encode())
        print(result, flush=True)
    # A pod that left early would close connections that its peer still reads.
    dist.barrier()


if __name__ == "__main__":
    main()
