import pytest


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    """For tests that name their files without a folder, and draw their weights from a fixed seed."""
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("torch", reason="PyTorch is not installed").manual_seed(0)
