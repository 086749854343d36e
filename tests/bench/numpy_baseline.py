"""What a user would write with NumPy in place of `checkpoint-cli check`. Prints its seconds, less the imports."""

import sys
import time

import gguf
import numpy as np
from safetensors import safe_open


def figures_of(array):
    finite = np.isfinite(array)
    values = array if finite.all() else array[finite]
    moments = values.mean(dtype=np.float64), values.std(dtype=np.float64)
    return array.size - values.size, values.size - np.count_nonzero(values), values.min(), values.max(), moments


def check_safetensors(path):
    with safe_open(path, "np") as file:
        return [figures_of(file.get_tensor(name)) for name in file.keys()]  # noqa: SIM118 - it is not a dict.


def check_gguf(path):
    return [figures_of(gguf.dequantize(tensor.data, tensor.tensor_type)) for tensor in gguf.GGUFReader(path).tensors]


if __name__ == "__main__":
    start = time.perf_counter()
    (check_gguf if sys.argv[1].endswith(".gguf") else check_safetensors)(sys.argv[1])
    print(time.perf_counter() - start)
