"""An export shares its source's blocks where the file system can, and PyTorch still loads it."""

import os
import shutil
import subprocess

import cli
import pytest
import torch
from torch_samples import assert_same, load_by_computed_offsets, saved_from

pytestmark = pytest.mark.filterwarnings("ignore")

# In a mount namespace of its own, so that the image is never left mounted. It prints the free blocks, twice.
ON_XFS = """
mount -o loop image disk || exit 77
free() { sync -f disk && stat -f -c %f disk; }
cp "$1" disk/source && free && "$0" export disk/source "disk/$2" >&2 && free && cp "disk/$2" .
"""


@pytest.fixture
def weights(in_scratch_folder):
    state = {f"bias{index}": torch.randn(index + 1) for index in range(50)}
    state |= {f"weight{index}": torch.randn(1000, 1001 + index) for index in range(5)}
    with saved_from("cuda:2"):
        torch.save(state, "tagged.pt")
    return state


def test_loads_by_computed_offsets(weights):
    assert_same(load_by_computed_offsets(cli.export("tagged.pt", "cpu.pt")), weights)


@pytest.mark.skipif(not shutil.which("mkfs.xfs") or os.geteuid() != 0, reason="It needs root and mkfs.xfs")
def test_takes_no_room_on_xfs(weights):
    os.mkdir("disk")
    subprocess.run(["mkfs.xfs", "-q", "-b", "size=4096", "-d", "file,name=image,size=320m"], check=True)
    command = ["unshare", "--mount", "sh", "-c", ON_XFS, cli.PROGRAM, "tagged.pt", "cpu.pt"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 77 or result.stderr.startswith("unshare:"):
        pytest.skip(f"No image can be mounted here: {result.stderr}")
    assert result.returncode == 0, result.stderr
    free_before, free_after = map(int, result.stdout.split())
    assert (free_before - free_after) * 4096 < os.path.getsize("cpu.pt") / 20
    assert_same(load_by_computed_offsets("cpu.pt"), weights)
