"""Times checkpoint-cli against plain reading and against the usual tools, and prints a Markdown table.

Run it through tests/bench/run. Every figure is a whole process, and the best of several runs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import adapter_inputs
import inputs
import quantized_inputs
import split_inputs
from timing import Bench, Cost, remove, row

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
CLI = BUILD / "bin/checkpoint-cli"
READ = BUILD / "test-bin/bench_read"
SLOWLY = ["env", f"LD_PRELOAD={BUILD / 'test-bin/libslow_storage.so'}"]
PYTORCH, NUMPY = "pytorch_baseline.py", "numpy_baseline.py"


def check(path, *options):
    return [CLI, "check", "--json", *options, path]


def convert(source, extension):
    target = source.with_suffix(extension)
    subprocess.run([CLI, "export", "--force", source, target], capture_output=True, check=True)
    return target


def bench_check(bench, base, size):
    ours, binned, read = bench.side_by_side(check(base), check(base, "--bins", "64"), [READ, base])
    row("`check`, float32", ours, "read", read, 1.5)
    row("`check --bins 64`", binned, "read", read, 3)
    for dtype in ("bfloat16", "float16", "float8_e4m3fn"):
        path = inputs.weights(bench.folder / "half.safetensors", size, dtype)
        ours, binned, read = bench.side_by_side(check(path), check(path, "--bins", "64"), [READ, path])
        row(f"`check`, {dtype}", ours, "read", read, 2)
        if dtype == "bfloat16":
            row(f"`check --bins 64`, {dtype}", binned, "read", read, 3)
        path.unlink()
    for name, extension in {"PyTorch zip": ".pt", "JLD2": ".jld2", "BSON": ".bson", "MXNet": ".params"}.items():
        path = convert(base, extension)
        ours, plain = bench.side_by_side(check(path), check(base))
        row(f"`check`, {name}", ours, "safetensors", plain, 1.3)
        path.unlink()
    ours, digest = bench.side_by_side(check(base, "--sha256"), ["openssl", "dgst", "-sha256", base])
    row("`check --sha256`", ours, "`openssl dgst -sha256`", digest, 1.2)


def bench_tools(bench, base, size):
    ours, binned = bench.side_by_side(check(base), check(base, "--bins", "64"))
    row("`check`, float32", ours, "safetensors and NumPy", bench.timed_by_itself(NUMPY, base))
    row("`check --bins 64`", binned, "PyTorch", bench.timed_by_itself(PYTORCH, "statistics", base), speedup=15)
    if shutil.which("lens"):
        cost = bench.once(["lens", "analyze", base])
        row("`check --bins 64`", binned, f"weightlens, in {cost.megabytes:,.0f} MB", cost)
    path = quantized_inputs.gguf_weights(bench.folder / "packed.gguf", "Q4_K", max(size // (4 * inputs.SIDE**2), 1))
    row("`check`, Q4_K", *bench.side_by_side(check(path)), "`gguf` and NumPy", bench.timed_by_itself(NUMPY, path))
    path = quantized_inputs.vocabulary(path, 256_000)
    listed = bench.once([sys.executable, "-m", "gguf.scripts.gguf_dump", path])
    row("`show`, GGUF with 256,000 tokens", *bench.side_by_side([CLI, "show", path]), "`gguf-dump`", listed)
    path.unlink()


def bench_storage(bench, base, size):
    shards = bench.folder / "shards"
    parts = inputs.weights(bench.folder / "parts.safetensors", size, rows=inputs.SIDE // 4)
    subprocess.run([CLI, "export", parts, shards, "--max-shard-size", str(size // 64)], capture_output=True, check=True)
    parts.unlink()
    for name, path in {"one file": base, "64 shards": shards}.items():
        slow, quick = bench.side_by_side([*SLOWLY, *check(path)], check(path))
        row(f"`check`, {name}, 2 ms more for each read and open", slow, "without", quick, 2)
    ranks = split_inputs.zero3(bench.folder / "ranks", size, 500)
    one, *several = bench.side_by_side(check(base), check(shards), check(ranks), cold=True)
    for name, cost in zip(("64 shards", "1,000 rank files"), several, strict=True):
        row(f"`check` from a cold disk, {name}", cost, "one file", one, 1)
    remove(shards)
    remove(ranks)


def bench_start(bench):
    model = inputs.many_tensors(bench.folder / "small.safetensors", 1000)
    settings = ["env", f"XDG_CONFIG_HOME={bench.folder}"]
    preload = f"LD_PRELOAD={BUILD / 'test-bin/libexit_when_drawn.so'}"
    ours, empty = Bench(bench.folder, 15).side_by_side(
        [*settings, preload, BUILD / "bin/checkpoint-browser", model], [*settings, BUILD / "test-bin/empty_window"]
    )
    row("The window, from start to the tree of 1,000 tensors", ours, "an empty Qt window", empty, 1.5)


def bench_quantized(bench, base, size):
    count = max(size // (4 * inputs.SIDE**2), 1)
    for name in [*quantized_inputs.SCALE_OFFSETS, "NF4"]:
        if name == "NF4":
            path = quantized_inputs.nf4_weights(bench.folder / "nf4.safetensors", count)
        else:
            path = quantized_inputs.gguf_weights(bench.folder / "packed.gguf", name, count)
        ours, plain = bench.side_by_side(check(path), check(base))
        row(f"`check`, {name}", ours, "as many float32", plain, 1, memory=64)
        if name != "NF4" and (seconds := quantized_inputs.seconds_in_ggml(name, count)):
            row(f"`check`, {name}", ours, "ggml's decoding alone, one thread", Cost(seconds))
        path.unlink()
    if shutil.which("llama-gguf"):
        path = quantized_inputs.vocabulary(bench.folder / "vocabulary.gguf", 256_000)
        ours, listed = bench.side_by_side([CLI, "show", path], ["llama-gguf", path, "r", "n"])
        row("`show`, GGUF with 256,000 tokens", ours, "`llama-gguf`", listed, 3)


def bench_diff(bench, base, size):
    tuned = inputs.weights(bench.folder / "tuned.safetensors", size, noise=0.01)
    flipped = convert(tuned, ".jld2")  # Column-major, so each pair lies transposed in the two files.
    ours, transposed, read = bench.side_by_side(
        [CLI, "diff", base, tuned], [CLI, "diff", base, flipped], [READ, base, tuned]
    )
    row("`diff`", ours, "read of both", read, 1.4)
    row("`diff`, transposed", transposed, "`diff`", ours, 2)
    pair = [convert(base, ".h5"), convert(tuned, ".h5")]
    if shutil.which("h5diff"):
        row("`diff`", ours, "`h5diff`", bench.once(["h5diff", *pair]))
    for path in [tuned, flipped, *pair]:
        path.unlink()
    pair = [inputs.weights(bench.folder / f"{noise}.safetensors", size, "bfloat16", noise) for noise in (0, 0.01)]
    ours, read = bench.side_by_side([CLI, "diff", *pair], [READ, *pair])
    row("`diff`, bfloat16", ours, "read of both", read, 2)
    for path in pair:
        path.unlink()


def on_a_gpu(base):
    path = base.with_suffix(".pt")
    subprocess.run([CLI, "export", base, path, "--map", "cpu=cuda:2"], capture_output=True, check=True)
    os.sync()
    return path


def copy_and_sync(source, target):
    return ["sh", "-c", 'cp --reflink=never "$0" "$1" && sync "$1"', source, target]


def bench_export(bench, base):
    source, target = on_a_gpu(base), bench.folder / "out.pt"
    ours, copied = bench.side_by_side([CLI, "export", source, target], copy_and_sync(source, target), output=target)
    row("`export` to CPU", ours, "`cp` and `sync`", copied, 1.2)
    row(
        "`export` to CPU",
        ours,
        "`torch.load`, `torch.save`, sync",
        bench.timed_by_itself(PYTORCH, "export", source, target),
    )
    source.unlink()
    target.unlink()


def bench_large_export(bench, size):
    base = inputs.weights(bench.folder / "large.safetensors", size)
    source, target = on_a_gpu(base), bench.folder / "out.pt"
    base.unlink()
    ours, copied = bench.side_by_side([CLI, "export", source, target], copy_and_sync(source, target), output=target)
    row(f"`export` to CPU, {size / 2**30:g} GiB", ours, "`cp` and `sync`", copied, 1.2)
    source.unlink()


def bench_prepare(bench, base):
    target = bench.folder / "out"
    jobs = {"--dtype": "bfloat16", "--max-shard-size": "256MB"}
    commands = ([CLI, "export", base, target, option, value] for option, value in jobs.items())
    *costs, copied = bench.side_by_side(*commands, copy_and_sync(base, target), output=target)
    for option, cost in zip(jobs, costs, strict=True):
        row(f"`export {option}`", cost, "`cp` and `sync`", copied, 1.5)


def bench_merge(bench, size):
    base, adapter = adapter_inputs.base_and_adapter(bench.folder, size)
    target = bench.folder / "out"
    (ours,) = bench.side_by_side([CLI, "export", adapter, target, "--merge-into", base], output=target)
    script = [sys.executable, HERE / PYTORCH, "merge", base, adapter, target]
    name = f"PEFT's `merge_and_unload`, `save_pretrained`, sync, in {bench.once(script).megabytes:,.0f} MB"
    row(f"`export --merge-into`, {size / 2**30:g} GiB", ours, name, bench.timed_by_itself(PYTORCH, *script[2:]))
    for path in (base, adapter, target):
        remove(path)


def bench_join(bench, size):
    target = bench.folder / "out.pt"
    theirs = {
        "DCP": ("`dcp_to_torch_save`", "torch.distributed.checkpoint.format_utils", "dcp_to_torch"),
        "ZeRO-3": ("`zero_to_fp32.py`", "deepspeed.utils.zero_to_fp32"),
    }
    for name, write in {"DCP": split_inputs.distributed_checkpoint, "ZeRO-3": split_inputs.zero3}.items():
        source = write(bench.folder / "ranks", size)
        copy = ["sh", "-c", 'cp -r --reflink=never "$0" "$1" && sync -f "$1"', source, target]
        ours, copied = bench.side_by_side([CLI, "export", source, target], copy, output=target)
        job = f"Join {size / 2**30:g} GiB, {name}"
        row(job, ours, "`cp` and `sync`", copied, 1.5)
        script, *module = theirs[name]
        cost = bench.once(["sh", "-c", '"$@" && sync', "sh", sys.executable, "-m", *module, source, target])
        row(job, ours, f"{script} and `sync`, in {cost.megabytes:,.0f} MB", cost)
        remove(target)
        remove(source)


def costs_at(bench, size):
    """Each job's cost at one size. Two files of that size exist at a time."""
    base = inputs.weights(bench.folder / "a.safetensors", size)
    jobs = {"`show`": [CLI, "show", base], "`check`": check(base), "`check --bins 64`": check(base, "--bins", "64")}
    costs = dict(zip(jobs, bench.side_by_side(*jobs.values()), strict=True))
    tuned = inputs.weights(bench.folder / "b.safetensors", size, noise=0.01)
    (costs["`diff`"],) = bench.side_by_side([CLI, "diff", base, tuned])
    tuned.unlink()
    source, target = on_a_gpu(base), bench.folder / "out.pt"
    base.unlink()
    (costs["`export`"],) = bench.side_by_side([CLI, "export", source, target], output=target)
    steps = ["--rename", "layers=blocks", "--dtype", "float16", "--max-shard-size", "2GB"]
    folder = bench.folder / "out"
    (costs["`export`, renamed, cast and sharded"],) = bench.side_by_side(
        [CLI, "export", source, folder, *steps], output=folder
    )
    source.unlink()
    return costs


def bench_size(bench, size):
    small, large = costs_at(bench, size), costs_at(Bench(bench.folder, 2), 10 * size)
    for job, cost in large.items():
        row(
            f"{job}, {10 * size / 2**30:g} GiB", cost, f"{size / 2**30:g} GiB", small[job], 2 if job == "`show`" else 11
        )


def many_and_few(bench):
    """By format, a file with 100,000 tensors and one with 10,000."""
    pair = [inputs.many_tensors(bench.folder / f"{count}.safetensors", count) for count in (100_000, 10_000)]
    converted = {"PyTorch": ".pt", "JLD2": ".jld2"}
    return {"safetensors": pair} | {name: [convert(path, end) for path in pair] for name, end in converted.items()}


def bench_show(bench):
    for name, paths in many_and_few(bench).items():
        ours, smaller = bench.side_by_side(*([CLI, "show", path] for path in paths))
        row(f"`show`, 100,000 tensors, {name}", ours, "10,000", smaller, 12, memory=105)
    path = inputs.many_datasets(bench.folder / "many.h5", 100_000)
    ours, listed = Bench(bench.folder, 2).side_by_side([CLI, "show", path], ["h5ls", "-r", path])
    row("`show`, 100,000 tensors, HDF5", ours, "`h5ls -r`", listed, 1.5, memory=250)


def bench_many(bench):
    for name, paths in many_and_few(bench).items():
        target = bench.folder / f"out{paths[0].suffix}"
        for job, steps in {
            "`export`": [],
            "`export --rename --dtype`": ["--rename", "s.=_", "--dtype", "float16"],
        }.items():
            commands = ([CLI, "export", path, target, *steps] for path in paths)
            ours, smaller = bench.side_by_side(*commands, output=target)
            row(f"{job}, 100,000 tensors, {name}", ours, "10,000", smaller, 12, memory=250)


PARTS = {
    "check": bench_check,
    "storage": bench_storage,
    "tools": bench_tools,
    "quantized": bench_quantized,
    "diff": bench_diff,
    "export": lambda bench, base, size: bench_export(bench, base),
    "large-export": lambda bench, base, size: bench_large_export(Bench(bench.folder, 2), 10 * size),
    "prepare": lambda bench, base, size: bench_prepare(bench, base),
    "merge": lambda bench, base, size: [bench_merge(Bench(bench.folder, 2), each) for each in (size, 10 * size)],
    "join": lambda bench, base, size: bench_join(Bench(bench.folder, 2), 10 * size),
    "show": lambda bench, base, size: bench_show(bench),
    "many": lambda bench, base, size: bench_many(bench),
    "size": lambda bench, base, size: bench_size(bench, size),
    "start": lambda bench, base, size: bench_start(bench),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run just this part; may be repeated")
    parser.add_argument("--gib", type=float, default=1, help="the size of the inputs; four parts use ten times it")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", help="where the inputs go; it needs 21 times their size")
    options = parser.parse_args()
    size = int(options.gib * 2**30)

    print("| Job | Time | Peak memory | Baseline | Its time | Ratio | Target |\n" + "| --- " * 7 + "|")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(Path(folder), options.repeats)
        base = inputs.weights(bench.folder / "base.safetensors", size)
        for part in options.only or PARTS:
            PARTS[part](bench, base, size)


if __name__ == "__main__":
    main()
