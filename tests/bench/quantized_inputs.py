"""Writes quantized inputs with as many weights as the float32 one, and times ggml's own decoding."""

import ctypes
import json
import os
import shutil
import time
from pathlib import Path

import gguf
import numpy as np
from inputs import SIDE
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(0)
SCALE_OFFSETS = {"Q4_K": (0, 2), "Q6_K": (208,), "Q8_0": (0,)}


def blocks(name):
    """One matrix of random codes, with scales such as real weights have."""
    length, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name]]
    data = RANDOM.integers(0, 256, (SIDE * SIDE // length, size), np.uint8)
    for offset in SCALE_OFFSETS[name]:
        data[:, offset : offset + 2] = RANDOM.uniform(1e-4, 2e-3, (len(data), 1)).astype(np.float16).view(np.uint8)
    return data.reshape(SIDE, -1)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    os.sync()


def gguf_weights(path, name, count):
    writer, data = gguf.GGUFWriter(path, "llama"), blocks(name)
    for index in range(count):
        writer.add_tensor(f"blk.{index}.ffn_up.weight", data, raw_dtype=gguf.GGMLQuantizationType[name])
    finish(writer)
    return path


def nf4_weights(path, count):
    """With double quantization."""
    state = {"blocksize": 64, "shape": [SIDE, SIDE], "nested_blocksize": 256, "nested_offset": 0.05}
    arrays = {
        "": RANDOM.integers(0, 256, (SIDE * SIDE // 2, 1), np.uint8),
        ".absmax": RANDOM.integers(0, 256, SIDE * SIDE // 64, np.uint8),
        ".quant_map": np.linspace(-1, 1, 16, dtype=np.float32),
        ".nested_absmax": np.full(SIDE * SIDE // 64 // 256, 0.02, np.float32),
        ".nested_quant_map": np.linspace(-1, 1, 256, dtype=np.float32),
        ".quant_state.bitsandbytes__nf4": np.frombuffer(json.dumps(state).encode(), np.uint8),
    }
    save_file({f"layers.{index}.weight{end}": array for index in range(count) for end, array in arrays.items()}, path)
    os.sync()
    return path


def vocabulary(path, tokens):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"token{number}" for number in range(tokens)])
    writer.add_token_scores([float(-number) for number in range(tokens)])
    writer.add_token_types([1] * tokens)
    for index in range(300):
        writer.add_tensor(f"blk.{index}.ffn_norm.weight", np.ones(8, np.float32))
    finish(writer)
    return path


def seconds_in_ggml(name, count):
    """One thread decodes as many weights into a buffer that stays in cache. None without llama.cpp on PATH."""
    if not (program := shutil.which("llama-gguf")):
        return None
    library = ctypes.CDLL(str(Path(program).resolve().parents[1] / "lib/libggml-base.so"))
    decode = getattr(library, f"dequantize_row_q{name[1:]}")
    data, out = blocks(name), np.empty(64 * SIDE, np.float32)
    calls = [(data[row:].ctypes, out.ctypes, ctypes.c_int64(out.size)) for row in range(0, SIDE, 64)]
    start = time.perf_counter()
    for arguments in calls * count:
        decode(*arguments)
    return time.perf_counter() - start
