"""Unpacked and cast exports, against the answers of the libraries that quantized the fixtures, and in Transformers."""

import json
import shutil

import pytest
from cli import ROOT, check, export, fixture, run

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
transformers = pytest.importorskip("transformers", reason="Transformers is not installed")

from safetensors.torch import load_file, save_file  # noqa: E402

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
KNOWN = json.loads((ROOT / "tests/fixtures/quantized/expected.json").read_text())
FOLDERS = [
    name for name, known in KNOWN.items() if known["verdict"] == "healthy" and "gguf" not in name and "/" not in name
]


@pytest.mark.parametrize("name", FOLDERS)
def test_an_unpacked_folder_has_the_librarys_values_and_loads_without_it(name):
    export(fixture(f"quantized/{name}"), "plain", "--dtype", "float32")
    weights = load_file("plain/model.safetensors")
    rows = KNOWN[name].get("intact") or KNOWN[name]["tensors"]
    assert sorted(weights) == sorted(row["path"] for row in rows)
    for row in rows:
        values = weights[row["path"]].double()
        flat = (values.mT if "stored_shape" in row else values).flatten()
        wave = (flat * torch.arange(len(flat), dtype=torch.float64).cos()).mean()  # Unlike a mean, it sees the order.
        assert wave.item() == pytest.approx(row["wave"], abs=1e-8), row["path"]
    if name != "mlx_int4":
        model, problems = transformers.AutoModelForCausalLM.from_pretrained("plain", output_loading_info=True)
        assert not any(problems.values())
        assert model.dtype == torch.float32
        assert all(torch.equal(value, weights[key]) for key, value in model.state_dict().items())


def test_a_weight_and_its_scales_may_lie_in_different_shards(tmp_path):
    source = fixture("quantized/fp8_block")
    weights = load_file(source / "model.safetensors")
    folder = tmp_path / "sharded"
    folder.mkdir()
    shutil.copy(source / "config.json", folder)
    places = {key: f"model-0000{2 if key.endswith('_scale_inv') else 1}-of-00002.safetensors" for key in weights}
    for shard in set(places.values()):
        save_file({key: value for key, value in weights.items() if places[key] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"metadata": {"total_size": 0}, "weight_map": places})
    )
    assert run("diff", source, export(folder, tmp_path / "copy")).returncode == 0
    assert (tmp_path / "copy/model-00002-of-00002.safetensors").exists()
    assert check(folder / "model-00001-of-00002.safetensors")["verdict"] == "unchecked"
    (folder / "model-00002-of-00002.safetensors").unlink()
    lost = [row for row in check(folder)["tensors"] if row["status"] == "corrupt"]
    assert len(lost) == 7
    assert all(row["path"].endswith("_proj.weight") for row in lost)


def test_zeros_in_the_codes_are_an_unfinished_download(tmp_path):
    codes = torch.randint(-127, 128, (512, 1024), dtype=torch.int8)
    save_file({"fc.weight": codes, "fc.SCB": torch.rand(512)}, "model.safetensors")
    path = tmp_path / "model.safetensors"
    assert check(path)["verdict"] == "healthy"
    path.write_bytes(path.read_bytes()[:-100_000] + bytes(100_000))
    assert next((each["code"], each["path"]) for each in check(path)["findings"]) == ("zero-run", "fc.weight")


def test_gpt2_gets_its_weights_back_the_way_round_that_it_keeps_them(tmp_path):
    codes, mask = torch.randint(-127, 128, (12, 4), dtype=torch.int8), torch.ones(1, 1, 4, 4, dtype=torch.uint8)
    arrays = {"c_attn.weight": codes, "c_attn.SCB": torch.full([12], 127.0), "bias": mask}
    save_file({f"h.0.attn.{name}": array for name, array in arrays.items()}, "model.safetensors")
    config = {"model_type": "gpt2", "quantization_config": {"quant_method": "bitsandbytes"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    plain = load_file(export("model.safetensors", "plain.safetensors", "--dtype", "float32"))
    torch.testing.assert_close(plain, {"h.0.attn.c_attn.weight": codes.T.float(), "h.0.attn.bias": mask})


def test_a_float_weight_beside_a_scale_is_not_packed():
    save_file(
        {"fc.weight": torch.ones(4, 4), "fc.weight_scale": torch.ones(4, 1), "ids": torch.arange(3)}, "qat.safetensors"
    )
    assert not any("encoding" in row for row in check("qat.safetensors")["tensors"])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_cast_rounds_as_pytorch_does_and_touches_only_weights(dtype):
    weight = torch.randn(300, 300) * torch.logspace(-9, 3, 300)
    moments = {"state": {0: {"exp_avg": torch.randn(3)}}, "param_groups": []}
    torch.save(
        {"model": {"a.weight": weight, "b.weight": weight, "ids": torch.arange(3)}, "optimizer": moments}, "run.pt"
    )
    cast = torch.load(export("run.pt", "cast.pt", "--dtype", str(dtype).removeprefix("torch.")))
    torch.testing.assert_close(cast["model"]["a.weight"], weight.to(dtype), rtol=0, atol=0)
    assert cast["model"]["a.weight"].data_ptr() == cast["model"]["b.weight"].data_ptr()
    assert cast["model"]["ids"].dtype == torch.int64
    torch.testing.assert_close(cast["optimizer"]["state"][0]["exp_avg"], moments["state"][0]["exp_avg"], rtol=0, atol=0)


def test_a_cast_that_would_overflow_is_refused():
    save_file({"fc.weight": torch.tensor([1.0, 65520.0])}, "large.safetensors")
    result = run("export", "large.safetensors", "half.safetensors", "--dtype", "fp16")
    assert result.returncode == 2
    assert "fc.weight reaches 6.552e+04" in result.stderr
