"""flowsift's networks in PyTorch, with the same layers, optimiser and batches, for timing."""

import importlib
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from learning import Labelled, make
from numpy.typing import NDArray

# Imported by name, so that checking this file's types does not need the package.
torch: Any = importlib.import_module("torch")
nn = torch.nn

BATCH, RATE, DROPOUT, VALIDATION = 512, 0.01, 0.2, 0.1
STEPS, EMBEDDING, LSTM_UNITS = 8, 32, 64
COMPONENTS = 32


def dense(sizes: list[int]) -> list[Any]:
    return [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU(True))]


def convolutions(length: int) -> list[Any]:
    layers = [nn.Unflatten(1, (1, length))]
    for channels in (1, 64, 64):
        layers += [nn.Conv1d(channels, 64, 3, padding=1), nn.ReLU(True)]
        layers += [nn.MaxPool1d(2, ceil_mode=True)]
        length = (length + 1) // 2
    return [*layers, nn.Flatten(), *dense([64 * length, 128])]


def recurrent(columns: int) -> list[Any]:
    """One product embeds all steps, which PyTorch does faster than one for each."""
    embedding = nn.Linear(columns, STEPS * EMBEDDING)
    starts = torch.arange(1, STEPS) * columns // STEPS
    step_of_column = torch.bucketize(torch.arange(columns), starts, right=True)
    mask = (torch.arange(STEPS * EMBEDDING)[:, None] // EMBEDDING == step_of_column).float()
    embedding.weight.data.uniform_(-1, 1).mul_(mask)
    embedding.weight.register_hook(lambda gradient: gradient * mask)
    lstm = nn.LSTM(EMBEDDING, LSTM_UNITS, batch_first=True)
    lstm.register_forward_hook(lambda _module, _input, output: output[1][0][0])
    return [embedding, nn.Unflatten(1, (STEPS, EMBEDDING)), lstm]


# The layers under the softmax for rows of some width, and the width that they give.
BODIES: dict[str, tuple[Callable[[int], list[Any]], int]] = {
    "mlp": (lambda columns: dense([columns, 256, 256, 256]), 256),
    "sae": (lambda columns: dense([columns, 32]), 32),
    "cnn": (convolutions, 128),
    "pca-cnn": (convolutions, 128),
    "lstm": (recurrent, LSTM_UNITS),
    "dense": (lambda columns: dense([columns, 128, 64]), 64),
}


def scaled(train: NDArray[np.float32], test: NDArray[np.float32]) -> list[NDArray[np.float32]]:
    """Signed logarithms, min-max scaled and centred."""
    train, test = (np.sign(rows) * np.log1p(np.abs(rows)) for rows in (train, test))
    span = np.ptp(train, axis=0)
    return [(rows - train.mean(axis=0)) / np.where(span > 0, span, 1) for rows in (train, test)]


def prepare(name: str, train: Labelled, test: Labelled) -> list[Any]:
    """The rows as the network sees them. PyTorch is not charged for this, and flowsift is."""
    both = scaled(train.rows, test.rows)
    if name == "pca-cnn":
        steps = (
            make("sklearn.preprocessing.StandardScaler"),
            make("sklearn.decomposition.PCA", COMPONENTS),
        )
        pca = make("sklearn.pipeline.make_pipeline", *steps).fit(both[0])
        both = scaled(pca.transform(both[0]), pca.transform(both[1]))
    return [torch.from_numpy(np.ascontiguousarray(rows, dtype=np.float32)) for rows in both]


def descend(network: Any, rows: Any, targets: Any, loss: Any, epochs: int) -> None:
    optimiser = torch.optim.Adam(network.parameters(), RATE, fused=True)
    held = int(VALIDATION * len(rows))
    for _ in range(epochs):
        network.train()
        for batch in (held + torch.randperm(len(rows) - held)).split(BATCH):
            optimiser.zero_grad()
            loss(network(rows.index_select(0, batch)), targets.index_select(0, batch)).backward()
            optimiser.step()
        network.eval()
        with torch.inference_mode():
            for some, wanted in zip(
                rows[:held].split(BATCH), targets[:held].split(BATCH), strict=True
            ):
                loss(network(some), wanted)


def train(name: str, rows: Any, classes: NDArray[np.uint32], epochs: int) -> Any:
    torch.manual_seed(0)
    layers, width = BODIES[name]
    body = layers(rows.shape[1])
    if name == "sae":
        autoencoder = nn.Sequential(*body, nn.Linear(width, rows.shape[1]))
        descend(autoencoder, rows, rows, nn.MSELoss(), epochs)
    network = nn.Sequential(*body, nn.Dropout(DROPOUT), nn.Linear(width, int(classes.max()) + 1))
    descend(
        network, rows, torch.from_numpy(classes.astype(np.int64)), nn.CrossEntropyLoss(), epochs
    )
    del network[-2]
    return network


def predict(network: Any, batches: list[Any]) -> list[Any]:
    with torch.inference_mode():
        return [network(batch).softmax(1).argmax(1) for batch in batches]
