"""Folders against Transformers and Keras: what we say will load does, and so do our exports."""

import json
import os
import shutil

import cli
import pytest
import torch
import torch.distributed.checkpoint
import trainer_saves
import transformers
from safetensors.torch import load_file

os.environ["KERAS_BACKEND"] = "torch"


def loaded(folder):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    return model


def assert_same_weights(a, b):
    torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)


def problems(path):
    return {finding["code"] for finding in cli.check(path)["findings"] if finding["severity"] != "note"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, trainer_saves.train(folder)


def test_an_exported_save_resumes_to_the_same_weights(run, tmp_path):
    folder, final = run
    on_gpu = cli.export(folder / "checkpoint-2", tmp_path / "gpu", "--map", "cpu=cuda:3")
    assert cli.check(on_gpu)["devices"] == ["cuda:3"]
    copy = cli.export(on_gpu, tmp_path / "checkpoint-2")
    assert sorted(os.listdir(copy)) == sorted(os.listdir(folder / "checkpoint-2"))
    assert_same_weights(trainer_saves.train(tmp_path / "resumed", resume=copy), final)


def test_the_weights_survive_a_cut_optimizer(run, tmp_path):
    folder, final = run
    cut = shutil.copytree(folder / "checkpoint-4", tmp_path / "checkpoint-4")
    os.truncate(cut / "optimizer.pt", 9000)
    report = cli.check(cut)
    assert (report["verdict"], report["weights_load"], report["can_resume"]) == ("corrupt", True, False)
    assert set(load_file(cli.export(cut, tmp_path / "flat.safetensors"))) == set(final.state_dict())
    assert_same_weights(loaded(cli.export(cut, tmp_path / "model", "--drop-lost")), final)


def test_a_run_that_saves_only_weights_is_healthy(tmp_path):
    trainer_saves.train(tmp_path, save_only_model=True)
    report = cli.check(tmp_path / "checkpoint-4")
    assert (report["verdict"], report["step"], report["can_resume"]) == ("healthy", 4, False)


def test_a_lost_index_is_rebuilt(tmp_path):
    model = trainer_saves.llama()
    model.save_pretrained(tmp_path / "model", max_shard_size="2KB")
    index = json.loads((tmp_path / "model/model.safetensors.index.json").read_text())
    (tmp_path / "model/model.safetensors.index.json").unlink()
    assert problems(tmp_path / "model") == {"incomplete-save"}
    mended = cli.export(tmp_path / "model", tmp_path / "mended")
    assert json.loads((mended / "model.safetensors.index.json").read_text())["weight_map"] == index["weight_map"]
    assert_same_weights(loaded(mended), model)


def test_we_name_the_weights_that_load(tmp_path):
    stale, fresh = trainer_saves.llama(), trainer_saves.llama(initializer_range=0.5)
    stale.save_pretrained(tmp_path / "model")
    torch.save({key: value.half() for key, value in stale.state_dict().items()}, tmp_path / "model/pytorch_model.bin")
    assert problems(tmp_path / "model") == set()
    torch.save(fresh.state_dict(), tmp_path / "model/pytorch_model.bin")
    assert problems(tmp_path / "model") == {"shadowed-weights"}
    assert "model.safetensors is the one that loads" in cli.check(tmp_path / "model")["summary"]
    assert_same_weights(loaded(tmp_path / "model"), stale)


@pytest.mark.parametrize(
    "change", [{"vocab_size": 30}, {"hidden_size": 16}, {"intermediate_size": 9}, {"num_hidden_layers": 3}]
)
def test_a_config_of_another_model(tmp_path, change):
    trainer_saves.llama().save_pretrained(tmp_path)
    trainer_saves.llama(**change).config.save_pretrained(tmp_path)
    assert problems(tmp_path) == {"config-mismatch"}
    with pytest.raises((AssertionError, RuntimeError)):
        loaded(tmp_path)


def test_ranks_become_a_folder_for_from_pretrained(tmp_path):
    model = trainer_saves.llama(tie_word_embeddings=True)
    torch.distributed.checkpoint.save({"app": {"model": model.state_dict()}}, checkpoint_id=tmp_path / "save")
    model.config.save_pretrained(tmp_path / "save")
    assert_same_weights(loaded(cli.export(tmp_path / "save", tmp_path / "model")), model)


def test_keras_shards_join_into_one_file(tmp_path):
    keras = pytest.importorskip("keras", reason="Keras is not installed")

    def network():
        return keras.Sequential([keras.Input((40,)), *(keras.layers.Dense(40) for _ in range(4))])

    model = network()
    model.save_weights(tmp_path / "model.weights.json", max_shard_size=7000 / 2**30)
    assert len(cli.check(tmp_path / "model_00001.weights.h5")["tensors"]) == len(model.weights)
    one = cli.export(tmp_path / "model.weights.json", tmp_path / "one.weights.h5")
    for path in (one, cli.export(tmp_path / "model.weights.json", tmp_path / "copy") / "model.weights.json"):
        other = network()
        other.load_weights(path)
        assert all((a == b).all() for a, b in zip(other.get_weights(), model.get_weights(), strict=True))
    (tmp_path / "model_00001.weights.h5").unlink()
    assert problems(tmp_path / "model.weights.json") == {"missing-shard"}
