import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

class DeviceError(RuntimeError): ...

class DType(enum.Enum):
    int32 = 3
    int64 = 4
    float64 = 12
    bytes1 = 16

class DeviceKind(enum.Enum):
    cpu = 0
    cuda = 1
    metal = 2

class Formula(enum.Enum):
    lbeta = 0

class View:
    def __init__(
        self,
        address: int,
        dtype: DType,
        shape: Sequence[int],
        strides: Sequence[int],
        kind: DeviceKind,
        index: int,
        /,
    ) -> None: ...
    @staticmethod
    def of_ndarray(array: np.ndarray[Any, Any], dtype: DType, /) -> View: ...

class Context:
    def __init__(self, stream: int, torch_threads: bool, /) -> None: ...

class Location:
    buffer: int
    offset: int

class Launch:
    kernel: str
    arguments: bytes
    source: Location
    target: Location
    threads: int
    table: bytes
    table_id: int  # 0 without a table

lgamma: np.ufunc
digamma: np.ufunc
trigamma: np.ufunc
polygamma: np.ufunc

# The other shape_of_* and run_* functions are reached by name, through plica._library.
def shape_of_polygamma(x: View, n: int, /) -> list[int]: ...
def version() -> str: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def built_with_cuda() -> bool: ...
def cuda_devices() -> list[str]: ...
def with_cuda_copies(
    index: int, views: list[View], body: Callable[[list[View]], None], /
) -> None: ...
def metal_source() -> str: ...
def metal_address(buffer: int, offset: int, /) -> int: ...
def metal_launches(run: Callable[[Context], None], /) -> list[Launch]: ...
def torch_load(library: str, /) -> None: ...
def torch_override(key: str, /) -> None: ...
def torch_restore() -> None: ...
def torch_expect_raiser() -> None: ...
def torch_elementwise_strides(shape: Sequence[int], strides: Sequence[int], /) -> list[int]: ...
