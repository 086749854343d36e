"""Sharded checkpoints against PyTorch and safetensors, loaded as Transformers loads them."""

import argparse
import json
import os
import shutil
import subprocess

import cli
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn


def save_shards(folder, shards, extension):
    folder.mkdir()
    weight_map = {}
    for number, shard in enumerate(shards, 1):
        name = f"model-{number:05}-of-{len(shards):05}.{extension}"
        if extension == "bin":
            torch.save(shard, folder / name)
        else:
            save_file(shard, folder / name, {"format": "pt", "number": str(number)})
        weight_map |= dict.fromkeys(shard, name)
    index = {
        "metadata": {"total_size": 1, "plan": {"ranks": [0, 1]}},
        "weight_map": weight_map,
        "saved_by": ["trainer"],
    }
    (folder / f"model.{extension}.index.json").write_text(json.dumps(index))
    return folder


def index_of(folder):
    (index,) = folder.glob("*.index.json")
    return json.loads(index.read_text())


def load_shards(folder, **options):
    weight_map = index_of(folder)["weight_map"]
    shards = {
        name: torch.load(folder / name, **options) if name.endswith(".bin") else load_file(folder / name)
        for name in set(weight_map.values())
    }
    assert sum(map(len, shards.values())) == len(weight_map)
    return {key: shards[name][key] for key, name in weight_map.items()}


class Scaled(nn.Linear):
    """Keeps a part of its state outside its tensors."""

    scale = 1.0

    def forward(self, x):
        return super().forward(x) * self.scale

    def get_extra_state(self):
        return {"scale": self.scale, "dtype": torch.float16, ("a", 1): torch.ones(2)}

    def set_extra_state(self, state):
        assert set(state) == {"scale", "dtype", ("a", 1)}
        self.scale = state["scale"]


def network(extension):
    return nn.Sequential((Scaled if extension == "bin" else nn.Linear)(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 2))


def after_a_step(model):
    model(torch.linspace(-1, 1, 12).reshape(4, 3)).square().sum().backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    return [*model.parameters(), *model.buffers()]


@pytest.mark.parametrize("extension", ["bin", "safetensors"])
@pytest.mark.parametrize("change", ["copy", "rename", "missing", "cut"])
def test_training_resumes_with_the_same_step(tmp_path, extension, change):
    model, resumed = network(extension), network(extension)
    model[0].scale = 0.5
    prefix = "module." if change == "rename" else ""
    shards = [layer.state_dict(prefix=f"{prefix}{number}.") for number, layer in enumerate(model)]
    source = save_shards(tmp_path / "in", shards, extension)
    options = ["--strip-prefix", prefix] if prefix else []
    if change in {"missing", "cut"}:
        options = ["--fill-from", shutil.copytree(source, tmp_path / "donor")]
        last = source / f"model-00003-of-00003.{extension}"
        if change == "cut":
            os.truncate(last, last.read_bytes().index(model[2].weight.detach().numpy().tobytes()) + 4)
        else:
            last.unlink()

    target = cli.export(source, tmp_path / "out", *options)
    resumed.load_state_dict(load_shards(target))
    torch.testing.assert_close(after_a_step(resumed), after_a_step(model), rtol=0, atol=0)
    assert index_of(target) | {"weight_map": None} == index_of(source) | {"weight_map": None}


def test_each_shard_keeps_its_own_metadata(tmp_path):
    source = save_shards(tmp_path / "in", [{f"module.{name}": torch.ones(2)} for name in "ab"], "safetensors")
    target = cli.export(source, tmp_path / "out", "--strip-prefix", "module.")
    with safe_open(target / "model-00002-of-00002.safetensors", "pt") as shard:
        assert shard.metadata() == {"format": "pt", "number": "2"}


def test_a_shard_with_no_tensor_is_kept(tmp_path):
    source = save_shards(tmp_path / "in", [{"module.w": torch.ones(2)}, {"module.version": 2}], "bin")
    assert load_shards(cli.export(source, tmp_path / "out", "--strip-prefix", "module."))["version"] == 2


def test_dropping_a_shard_corrects_the_index(tmp_path):
    source = save_shards(tmp_path / "in", [{"a": torch.ones(2), "version": 2}, {"b": torch.ones(3)}], "bin")
    (source / "model-00002-of-00002.bin").unlink()
    target = cli.export(source, tmp_path / "out", "--drop-lost")
    assert set(load_shards(target)) == {"a", "version"}
    assert index_of(target)["metadata"]["total_size"] == 8


def test_sharded_pytorch_loads_on_the_cpu(tmp_path):
    source = cli.fixture("containers/sharded_cuda1")
    expected = load_shards(source, map_location="cpu")
    torch.testing.assert_close(load_shards(cli.export(source, tmp_path / "cpu")), expected, rtol=0, atol=0)
    torch.testing.assert_close(load_file(cli.export(source, tmp_path / "one.safetensors")), expected, rtol=0, atol=0)


def test_a_missing_shard_on_a_gpu_is_filled_for_the_cpu(tmp_path):
    whole = cli.fixture("containers/sharded_cuda1")
    shutil.copytree(whole, tmp_path / "in", ignore=shutil.ignore_patterns("*00001-of*"))
    filled = load_shards(cli.export(tmp_path / "in", tmp_path / "out", "--fill-from", whole))
    torch.testing.assert_close(filled, load_shards(whole, map_location="cpu"), rtol=0, atol=0)


def test_a_warning_of_several_shards_is_given_once_with_their_names(tmp_path):
    shards = [{"a": torch.ones(2)}, {"b": argparse.Namespace(x=1)}, {"c": argparse.Namespace(x=1)}]
    findings = cli.check(save_shards(tmp_path / "in", shards, "bin"))["findings"]
    (message,) = [finding["message"] for finding in findings if finding["code"] == "will-not-load"]
    assert message.startswith("model-00002-of-00003.bin and model-00003-of-00003.bin: ")


def test_what_a_plain_export_cures_in_a_shard_it_cures_in_the_whole(tmp_path):
    shards = [{"a": torch.ones(2)}, {"b": torch.ones(3)}]
    source = save_shards(tmp_path / "in", shards, "safetensors")
    with (source / "model-00002-of-00002.safetensors").open("ab") as shard:
        shard.write(b"\n")
    assert cli.check(source)["verdict"] == "corrupt"
    torch.testing.assert_close(load_shards(cli.export(source, tmp_path / "out")), shards[0] | shards[1])


@pytest.mark.parametrize("extension", ["bin", "safetensors"])
def test_there_may_be_more_shards_than_descriptors(tmp_path, extension):
    source = save_shards(tmp_path / "in", [{f"module.{n}": torch.randn(4)} for n in range(100)], extension)
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", cli.PROGRAM]
    for arguments in [
        ["check", source],
        ["export", source, tmp_path / "copy", "--fill-from", source],
        ["export", source, tmp_path / "renamed", "--strip-prefix", "module."],
        ["export", source, tmp_path / "one.h5"],
        ["diff", source, tmp_path / "copy"],
    ]:
        subprocess.run(limited + arguments, check=True)
    torch.testing.assert_close(load_shards(tmp_path / "copy"), load_shards(source), rtol=0, atol=0)
