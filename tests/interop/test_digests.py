"""SHA-256, on request and wherever Hugging Face records it."""

import hashlib
import os
import time

import cli
import pytest
from small_models import layers, outcome, overwrite, save

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def digest_of(path):
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()


def flip_a_low_bit(path):
    with open(path, "rb") as file:
        data = file.read()
    overwrite(path, len(data) - 4, bytes([data[-4] ^ 1]))


def test_sha256_on_request():
    path = save(layers(3, 700, 700))
    digest = digest_of(path)
    assert "sha256" not in cli.check(path)
    assert cli.check(path, "--sha256")["sha256"] == digest
    assert cli.check(path, "--expect-sha256", f" SHA256:{digest.upper()}\r")["findings"] == []
    flip_a_low_bit(path)
    assert outcome(path, "--expect-sha256", digest) == ["corrupt", "checksum-mismatch"]
    for mistake in ("", digest[:40]):
        assert "is not a SHA-256" in cli.run("check", path, "--expect-sha256", mistake).stderr


def test_sha256_in_a_cache():
    blob = f"models--a--b/blobs/{digest_of(save(layers()))}"
    os.renames("model.safetensors", blob)
    os.symlink(blob, "model.safetensors")
    assert "its SHA-256 is right" in cli.check("model.safetensors")["summary"]
    flip_a_low_bit(blob)
    assert outcome("model.safetensors") == outcome(blob) == ["corrupt", "checksum-mismatch"]
    assert cli.run("export", "model.safetensors", "copy.safetensors", "--drop-lost").returncode == 2


def test_sha256_in_a_download_folder():
    path = save(layers(), "repo/unet/model.safetensors")
    os.makedirs("repo/.cache/huggingface/download/unet")
    with open("repo/.cache/huggingface/download/unet/model.safetensors.metadata", "w") as file:
        file.write(f"{'0' * 40}\n{digest_of(path)}\n{time.time()}\n")
    assert cli.check(path)["digests"] == [{"file": path, "sha256": digest_of(path), "confirmed": True}]
    flip_a_low_bit(path)
    os.utime(path, (0, 0))
    assert outcome(path) == ["corrupt", "checksum-mismatch"]
    os.utime(path, (time.time() + 60,) * 2)  # As if a fine-tune had been saved over it.
    assert outcome(path) == ["healthy"]
