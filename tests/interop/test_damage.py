"""Damaged files, with our verdict held against the format's own loader in both directions."""

import io
import json
import os
import random
import re
import struct
import zipfile
from collections.abc import Callable
from dataclasses import dataclass

import cli
import numpy as np
import pytest
import safetensors.torch
import torch

pytestmark = pytest.mark.filterwarnings("ignore")

SEED = int(os.environ.get("CKPT_DAMAGE_SEED", "0"))  # Another one damages other bits.
GENERATOR = torch.Generator().manual_seed(0)
STATE = {
    "fc.weight": torch.randn(24, 20, generator=GENERATOR),
    "fc.bias": torch.randn(24, generator=GENERATOR),
    "head.weight": torch.randn(4, 24, generator=GENERATOR),
}
COMMENT = b"\n<!-- served in 12 ms -->\n"


def saved_by(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def load_arrays(path):
    with np.load(path) as arrays:
        return {name: torch.from_numpy(arrays[name]) for name in arrays}


def zip_structure(data):
    """The offsets of the local headers, the descriptors and the directory."""
    offsets = set(range(len(data)))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", data, entry.header_offset + 26))
            offsets -= set(range(start, start + entry.compress_size))
    return [offset for offset in sorted(offsets) if data[offset : offset + 2] != b"ZZ"]  # PyTorch's padding.


def safetensors_structure(data):
    return range(8 + struct.unpack_from("<Q", data)[0])


@dataclass
class Format:
    extension: str
    data: bytes
    load: Callable
    structure: Callable

    def loaded(self, path):
        """None where the loader refuses the file."""
        try:
            return self.load(path)
        except Exception:
            return None


ARRAYS = {name: tensor.numpy() for name, tensor in STATE.items()}
TORCH = Format("pt", saved_by(lambda file: torch.save(STATE, file)), torch.load, zip_structure)
NPZ = Format("npz", saved_by(lambda file: np.savez(file, **ARRAYS)), load_arrays, zip_structure)
SAFETENSORS = Format(
    "safetensors", safetensors.torch.save(STATE, {"format": "pt"}), safetensors.torch.load_file, safetensors_structure
)
FORMATS = pytest.mark.parametrize("form", [TORCH, NPZ, SAFETENSORS], ids=lambda form: form.extension)


def is_intact(state):
    return (
        state is not None and state.keys() == STATE.keys() and all(torch.equal(state[key], STATE[key]) for key in STATE)
    )


def judged(folder, form, files):
    """The name, the path and our report for each of `files`."""
    paths = [folder / f"{name}.{form.extension}" for name in files]
    for path, data in zip(paths, files.values(), strict=True):
        path.write_bytes(data)
    reports = map(json.loads, cli.run("check", "--json", *paths).stdout.splitlines())
    return list(zip(files, paths, reports, strict=True))


def is_cured(form, path):
    """Whether an export with no options works. If it does, it must load, and hold the values that were saved."""
    target = path.with_stem("cured")
    if cli.run("export", path, target, "--force").returncode != 0:
        return False
    assert is_intact(form.loaded(target)), path.name
    return True


def flipped(data, offset, bit):
    return data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]


def flips(form):
    """One bit at each byte of the structure."""
    choose = random.Random(SEED)
    places = [(offset, choose.randrange(8)) for offset in form.structure(form.data)]
    return {f"{offset}-{bit}": flipped(form.data, offset, bit) for offset, bit in places}


@pytest.mark.parametrize("bit", range(4))
def test_values_that_have_moved_in_a_file_with_no_checksums(tmp_path, bit):
    torch.serialization.set_crc32_options(False)
    try:
        data = saved_by(lambda file: torch.save(STATE, file))
    finally:
        torch.serialization.set_crc32_options(True)
    padding_size = data.index(b"archive/data/1") - 2
    reports = judged(tmp_path, TORCH, {"sound": data, "moved": flipped(data, padding_size, bit)})
    assert [report["verdict"] for _, _, report in reports] == ["healthy", "corrupt"]


@FORMATS
def test_flipped_bits(tmp_path, form):
    wrong, corrupt = [], []
    for name, path, report in judged(tmp_path, form, flips(form)):
        loaded, verdict = form.loaded(path), report["verdict"]
        if loaded is None:
            # Only the name of its first member tells an npz from any other zip archive.
            is_disguised = form is NPZ and 26 <= int(name.split("-")[0]) < 64
            is_right = verdict == "corrupt" or (verdict == "unsupported" and is_disguised)
        elif is_intact(loaded):
            # The loader may do without a record whose name is damaged.
            is_right = verdict == "healthy" or is_cured(form, path)
        else:
            # Without checksums, nothing shows that a name or a dtype has become another.
            is_right = verdict == "corrupt" or form is SAFETENSORS
        wrong += [] if is_right else [f"{name}: {verdict}, {loaded is not None=}: {report['summary']}"]
        corrupt += [path] if verdict == "corrupt" else []
    assert wrong == []

    cures = [is_cured(form, path) for path in random.Random(SEED).sample(corrupt, 40)]
    assert any(cures) or form is SAFETENSORS


@FORMATS
def test_a_cut_gives_the_size_of_the_loss(tmp_path, form):
    whole = len(form.data)
    sizes = [*random.Random(SEED).sample(range(64, whole), 60), whole - 1]
    # Only an npz does not declare what is still to come.
    declared = {"pt": form.data.find(b"PK\7\10") + 16, "npz": whole - 200, "safetensors": 300}[form.extension]
    for size, path, report in judged(tmp_path, form, {size: form.data[:size] for size in sizes}):
        assert (form.loaded(path), report["verdict"]) == (None, "corrupt"), size
        least = int(re.search(r"at least ([\d,]+)", report["summary"])[1].replace(",", ""))
        assert size < least <= whole
        if size >= declared:  # PyTorch's padding and its small records are not.
            assert least >= whole - {"pt": 1400, "npz": 200, "safetensors": 0}[form.extension], size
    assert is_cured(form, path) == (form is not SAFETENSORS)


def test_zeros_at_the_end_do_not_add_to_the_size_of_the_loss(tmp_path):
    whole = len(TORCH.data)
    files = {size: TORCH.data[:1500].ljust(size, b"\0") for size in (whole - 1000, whole)}
    for _, _, report in judged(tmp_path, TORCH, files):
        cut = next(finding for finding in report["findings"] if finding["code"] == "truncated")
        stated = [int(size.replace(",", "")) for size in re.findall(r"at least ([\d,]+)", cut["message"])]
        assert max(stated, default=0) <= whole + 1, cut["message"]


@FORMATS
def test_appended_bytes(tmp_path, form):
    extras = [b"\n", COMMENT, bytes(512), random.Random(0).randbytes(4000), bytes(100_000)]
    for _, path, report in judged(tmp_path, form, {len(extra): form.data + extra for extra in extras}):
        loads = is_intact(form.loaded(path))
        assert report["verdict"] == ("healthy" if loads else "corrupt")
        assert ("trailing-bytes" in [each["code"] for each in report["findings"]]) == loads
        assert is_cured(form, path)


def test_bytes_after_an_array(tmp_path):
    (tmp_path / "a.npy").write_bytes(saved_by(lambda file: np.save(file, ARRAYS["fc.bias"])) + COMMENT)
    assert np.array_equal(np.load(tmp_path / "a.npy"), ARRAYS["fc.bias"])
    assert cli.check(tmp_path / "a.npy")["verdict"] == "healthy"


@pytest.mark.parametrize("count", [1, 2, 3, 64, 1000])
def test_inserted_bytes_are_not_taken_for_appended_ones(tmp_path, count):
    data = SAFETENSORS.data
    (tmp_path / "a.safetensors").write_bytes(data[:1500] + data[1500 - count :])
    assert not is_cured(SAFETENSORS, tmp_path / "a.safetensors")
    (tmp_path / "whole.safetensors").write_bytes(data)
    cli.export(tmp_path / "a.safetensors", tmp_path / "b.safetensors", "--fill-from", tmp_path / "whole.safetensors")
    assert is_intact(SAFETENSORS.loaded(tmp_path / "b.safetensors"))


@pytest.mark.parametrize("first", [False, True])
def test_a_torch_file_that_a_mac_packed_again(tmp_path, first):
    with zipfile.ZipFile(io.BytesIO(TORCH.data)) as source:
        members = [(name, source.read(name)) for name in source.namelist()]
    litter = [("__MACOSX/archive/._data.pkl", b"\0\5\26\7")]
    with zipfile.ZipFile(tmp_path / "a.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in litter + members if first else members + litter:
            archive.writestr(name, data)
    assert (TORCH.loaded(tmp_path / "a.pt"), cli.check(tmp_path / "a.pt")["verdict"]) == (None, "corrupt")
    assert is_cured(TORCH, tmp_path / "a.pt")
    with zipfile.ZipFile(tmp_path / "a.pt", "a") as archive:
        archive.writestr("notes.txt", "Not to be dropped unasked.")
    assert not is_cured(TORCH, tmp_path / "a.pt")


A = '"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}'


def beside_a(entry):
    return "{" + A + "," + entry + "}"


def entry_b(dtype='"F32"', shape="[0,3]", offsets="[4,4]", more=""):
    return beside_a(f'"b":{{"dtype":{dtype},"shape":{shape},"data_offsets":{offsets}{more}}}')


# Those that an export cures, and the others.
CURABLE_HEADERS = [
    *(beside_a('"__metadata__":' + each) for each in ('{"n":3}', '{"n":null}', '{"n":{"m":[1]}}', "[]", '"pt"', "7")),
    beside_a('"__metadata__":{},"__metadata__":{}'),
    *("{" + A + "}" + padding for padding in ("\0\0", "  \0", "x", "{}")),
    "\ufeff{" + A + "}",
    *(entry_b(offsets=each) for each in ("[2,2]", "[9,9]")),
]
OTHER_HEADERS = [
    *(before + "{" + A + "}" + after for before, after in (("", "\n\t\r "), (" \n", ""))),
    *(beside_a('"__metadata__":' + each) for each in ("null", "{}", '{"n":"1","n":"2"}')),
    *(beside_a(each) for each in (A, '"format":"pt"', '"b":null', '"b":{}', '"b":[1]', "")),
    *(entry_b(offsets=each) for each in ("[0,0]", "[4,4]", "[4]", "[4,4,4]", "[4.0,4]", '["4",4]', "null", "[[4],4]")),
    *(entry_b(shape=each) for each in ("[0,-1]", "[0,[1]]", "[0,{}]", "[0,null]", "0", "[1]")),
    *(entry_b(dtype=each) for each in ('"f32"', '"float32"', '"F33"', '""', "4", '["F32"]')),
    entry_b(dtype='"F4"', shape="[3]"),
    *(entry_b(more=each) for each in (',"note":[{"x":1.5}]', ',"dtype":"F32"', ',"shape":[0,3]')),
]


def test_safetensors_headers(tmp_path):
    headers = [each.encode() for each in CURABLE_HEADERS + OTHER_HEADERS]
    files = {index: struct.pack("<Q", len(each)) + each + struct.pack("<f", 2) for index, each in enumerate(headers)}
    for index, path, report in judged(tmp_path, SAFETENSORS, files):
        assert report["verdict"] == ("healthy" if SAFETENSORS.loaded(path) else "corrupt"), headers[index]
        if index < len(CURABLE_HEADERS):
            assert report["verdict"] == "corrupt", headers[index]
            assert SAFETENSORS.load(cli.export(path, path.with_stem("cured"), "--force"))["a"].tolist() == [2]
