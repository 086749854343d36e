"""The safetensors library loads our conversions, and we read what it writes."""

import cli
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch_samples import SAMPLES, assert_same, assert_same_tensor, assert_statistics, every_dtype

pytestmark = pytest.mark.filterwarnings("ignore")


def storable(tensors):
    return {name: each for name, each in tensors.items() if each.dtype not in (torch.complex32, torch.complex128)}


@pytest.mark.parametrize("sample", SAMPLES)
def test_conversions_hold_the_logical_elements(tmp_path, sample):
    tensors = storable(SAMPLES[sample]())
    torch.save(tensors, tmp_path / "sample.pt")
    loaded = load_file(cli.export(tmp_path / "sample.pt", tmp_path / "sample.safetensors"))
    assert loaded.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert_same_tensor(loaded[name], tensor)


def test_a_dtype_that_it_lacks_is_named_before_writing(tmp_path):
    torch.save({"waves": torch.ones(2, dtype=torch.complex128)}, tmp_path / "sample.pt")
    result = cli.run("export", tmp_path / "sample.pt", tmp_path / "sample.safetensors")
    assert (result.returncode, "complex128" in result.stderr) == (2, True)
    assert not (tmp_path / "sample.safetensors").exists()


def test_its_files_are_read_and_converted(tmp_path):
    tensors = storable(every_dtype())
    save_file(tensors, tmp_path / "sample.safetensors", {"format": "pt"})
    assert_statistics(cli.check(tmp_path / "sample.safetensors"), tensors)
    loaded = torch.load(cli.export(tmp_path / "sample.safetensors", tmp_path / "sample.pt"), mmap=True)
    assert_same(sorted(loaded.items()), sorted(tensors.items()))
