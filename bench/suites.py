"""The lists of cases. Each function takes whether the device is a GPU, which gets larger arrays."""

import math
import random
from dataclasses import replace

import torch
from torch import Tensor

from bench import cases, formulas
from bench.cases import LGAMMA, Case, Layout, Pair

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64


def _square(*values: int | Pair) -> list[Pair]:
    return [(each, each) if isinstance(each, int) else each for each in values]


def rows(gpu: bool) -> list[Case]:
    """The core rows: large calls of the operators that PyTorch has too."""
    count, n, b, more = (2**26, 16384, 32768, 16) if gpu else (2**21, 2048, 1024, 1)
    found = [
        cases.gamma(order, dtype, [count])
        for dtype in (F32, BF16, F64)
        for order in (LGAMMA, 0, 1, 2, 5)
    ]
    found += [cases.gamma(order, F32, [count], "mixed") for order in (LGAMMA, 0, 1)]
    found += [cases.triangle("triu", dtype, (n, n)) for dtype in (F32, BF16, torch.bool)]
    found += [
        cases.triangle("triu_", F32, (n, n)),
        cases.triangle("triu", F32, (n, n), "transposed", Tensor.t),
        cases.triangle("tril", F32, (b, 64, 64), "64x64"),
        cases.triangle("tril", BF16, (b, 64, 64), "64x64"),
        cases.triangle("tril", F32, (4 * b, 27, 27), "27x27"),
        cases.indices("tril_indices", torch.int64, n // 2, n // 2),
        cases.indices("triu_indices", torch.int32, n // 2, n // 2),
    ]
    for note, dtypes, (batch, *image), window in [
        ("convolution", (F32, BF16), (8, 64, 56, 56), _square(3, 1, 1, 1)),
        ("soft split", (F32, BF16), (2, 128, 60, 108), _square(7, 1, 3, 3)),
        ("patches", (F32,), (32, 3, 224, 224), _square(16, 1, 0, 16)),
        ("dilated", (F32,), (4, 64, 64, 64), _square(3, 2, 2, 1)),
        ("tiles", (F32,), (2, 3, 1024, 1024), _square(64, 1, 0, 32)),
        ("overlap-add", (F32,), (8, 1, 1, 256768), _square((1, 1024), 1, 0, (1, 256))),
    ]:
        for kind in (cases.unfold, cases.fold):
            found += [kind(note, dtype, (batch * more, *image), window) for dtype in dtypes]
    for note, dtypes, (batch, *rest), size, step in [
        ("speech", (F32,), (16, 160000), 400, 160),
        ("music", (F32, BF16), (8, 256000), 1024, 256),
        ("sliding", (F32,), (8, 16384), 64, 1),
        ("middle axis", (F32,), (4, 4096, 256), 8, 4),
        ("disjoint", (F32,), (16, 262144), 16, 16),
    ]:
        found += [
            cases.unfold_backward(note, dtype, (batch * more, *rest), size, step)
            for dtype in dtypes
        ]
    return found


_MATRIX_LAYOUTS: dict[str, Layout] = {
    "transposed": lambda x: x.mT,
    "sliced": lambda x: x[..., 1:],
    "stepped": lambda x: x[..., ::2],
    "broadcast": lambda x: x[:1].expand(x.shape),
}


class _Sweep:
    """Random cases that move about `elements` elements each."""

    def __init__(self, gpu: bool) -> None:
        self.random = random.Random(0)
        self.sizes = (3e7, 1.5e8) if gpu else (1e5, 2e6)

    def between(self, low: float, high: float) -> int:
        return int(math.exp(self.random.uniform(math.log(low), math.log(high + 1))))

    def dtype(self) -> torch.dtype:
        return self.random.choice([F32, F32, F16, BF16, F64])

    def layout(self) -> tuple[str, Layout]:
        name = self.random.choice(["", "", "", *_MATRIX_LAYOUTS])
        return name, _MATRIX_LAYOUTS.get(name, cases.unchanged)

    def gamma(self) -> Case:
        order = self.random.choice([LGAMMA, LGAMMA, 0, 0, 1, self.random.randint(2, 20)])
        values = self.random.choice(["", *cases.DISTRIBUTIONS])
        dtype = self.random.choice([torch.int64, F32]) if values == "counts" else self.dtype()
        cols = self.between(3, 3000)
        shape = (self.between(*self.sizes) // cols // (1 if order < 2 else 2) + 2, cols)
        note, layout = self.layout()
        return cases.gamma(order, dtype, shape, values, layout, f"{shape} {note}".strip())

    def triangle(self) -> Case:
        elements = self.between(*self.sizes)
        rows = self.between(2, math.sqrt(elements))
        cols = max(rows if self.random.random() < 0.7 else self.between(3, elements // rows), 3)
        if self.random.random() < 0.1:
            operator = self.random.choice(["tril_indices", "triu_indices"])
            side = math.isqrt(elements)
            dtype = self.random.choice([torch.int32, torch.int64])
            return cases.indices(operator, dtype, side, side + rows, f"{(side, side + rows)}")
        shape = (max(1, elements // (rows * cols)), rows, cols)
        note, layout = self.layout()
        in_place = note != "broadcast" and self.random.random() < 0.2
        operator = self.random.choice(["tril", "triu"]) + "_" * in_place
        return cases.triangle(operator, self.dtype(), shape, f"{shape} {note}".strip(), layout)

    def window(self) -> Case:
        kernel = self.between(2, 32)
        stride = self.random.choice([1, 2, kernel, self.random.randint(1, kernel)])
        stride = max(stride, kernel // 5)
        dilation = self.random.choice([1, 1, 1, 2, 3]) if stride < 3 else 1
        padding = self.random.choice([0, dilation * (kernel // 2)])
        size = [dilation * kernel + self.between(4, 400) for _ in range(2)]
        taps = kernel**2 * math.prod(
            (n + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1 for n in size
        )
        planes = max(1, self.between(*self.sizes) // taps)
        channels = min(planes, self.random.choice([1, 3, 17, 64]))
        image = (planes // channels, channels, *size)
        window = _square(kernel, dilation, padding, stride)
        note = f"{image} k{kernel} d{dilation} p{padding} s{stride}"
        plain = self.random.random() < 0.75
        if self.random.random() < 0.5:
            if plain:
                return cases.unfold(note, self.dtype(), image, window)
            return cases.unfold(
                f"{note} channels-last",
                self.dtype(),
                image,
                window,
                lambda x: x.to(memory_format=torch.channels_last),
            )
        if plain:
            return cases.fold(note, self.dtype(), image, window)
        return cases.fold(
            f"{note} transposed", self.dtype(), image, window, lambda x: x.mT.contiguous().mT
        )

    def sliding(self) -> Case:
        size = self.between(2, 2048)
        step = self.between(max(1, size // 64), size)
        inner = self.random.choice([(), (), (self.between(2, 300),)])
        budget = max(self.between(*self.sizes) // (size * math.prod(inner)), 2)
        windows = self.between(2, budget)
        sizes = (budget // windows, (windows - 1) * step + size, *inner)
        return cases.unfold_backward(
            f"{sizes} size {size} step {step}", self.dtype(), sizes, size, step
        )


def sweep(gpu: bool) -> list[Case]:
    """Seeded random shapes, layouts, orders and values, to find cliffs."""
    draw = _Sweep(gpu)
    kinds = [(draw.gamma, 80), (draw.triangle, 70), (draw.window, 110), (draw.sliding, 40)]
    return [kind() for kind, count in kinds for _ in range(count)] + _corners(gpu)


def _corners(gpu: bool) -> list[Case]:
    """Kinds that a random draw seldom meets."""
    elements, side = (2**26, 8190) if gpu else (2**20, 1022)
    found = [each for n in (1, 2, 3, 4, 9, 16, 100, 1000) for each in formulas.lists(n, elements)]
    for dtype in (torch.int32, torch.int64):
        found.append(cases.indices("tril_indices", dtype, side, side, "misaligned"))
    for n in (128, 512, 1024, 2048) * (not gpu):
        found += [cases.triangle(name, F32, (n, n), f"{n} cached") for name in ("triu", "triu_")]
        found.append(cases.triangle("tril", BF16, (n, n), f"{n} cached"))
    for size, kernel in ((16, 15), (32, 30), (64, 63), (64, 60), (200, 194)):
        image = (1, max(elements // (kernel * (size - kernel + 1)) ** 2, 1), size, size)
        for kind in (cases.unfold, cases.fold):
            found.append(kind(f"{image} k{kernel}", F32, image, _square(kernel, 1, 0, 1)))
    rare = ("likelihood log_rising", "extension fold weighted")
    others = formulas.likelihoods(gpu) + formulas.extensions(gpu)
    return found + [case for case in others if f"{case.family} {case.name}".startswith(rare)]


def sizes(gpu: bool) -> list[Case]:
    """One case of each operator, from 16 elements up. A name ends in the count of elements."""
    found = []
    for side in (4**k for k in range(1, 7 if gpu else 6)):
        for n in (side, 2 * side):
            note, window = f"n={n * n}", _square(3, 1, 1, 1)
            found += [cases.gamma(order, F32, [n * n], note=note) for order in (LGAMMA, 0, 2)]
            found += [
                cases.gamma(0, BF16, [n * n], note=note),
                cases.triangle("triu", F32, (n, n), note),
                cases.indices("tril_indices", torch.int64, n, n, note),
                cases.unfold(note, F32, (1, 1, n, n), window),
                cases.fold(note, F32, (1, 1, n, n), window),
                cases.unfold_backward(note, F32, (1, n * n), 4, 2),
            ]
    return found


def tenfold(gpu: bool) -> list[Case]:
    """Each function at a usual size and at ten times that."""
    found = []
    for times in (1, 10):
        note, more = f"x{times}", times * (16 if gpu else 1)
        n = round((16384 if gpu else 2048) * math.sqrt(times))
        image, window = (8 * more, 64, 56, 56), _square(3, 1, 1, 1)
        found += formulas.entries(times * (2**17 if gpu else 2**11), note)
        others = [*formulas.lists(27, more * 2**20), formulas.filter_of(more)]
        found += [replace(case, name=f"{case.name.split()[0]} {note}") for case in others]
        found += [
            cases.triangle("triu", BF16, (n, n), note),
            cases.indices("triu_indices", torch.int32, n // 2, n // 2, note),
            cases.unfold(note, F32, image, window),
            cases.fold(note, F32, image, window),
            cases.unfold_backward(note, F32, (16 * more, 160000), 400, 160),
        ]
    return found


SUITES = {
    "rows": rows,
    "sweep": sweep,
    "sizes": sizes,
    "tenfold": tenfold,
    "likelihoods": formulas.likelihoods,
    "extensions": formulas.extensions,
}
