import pytest

from compress.system.gpu import unused_gpu


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Puts a stand-in for nvidia-smi, and nothing else, on the path."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def install(script):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def test_a_gpu_is_mentioned_only_if_it_is_unused_and_not_turned_off(driver, monkeypatch):
    driver("echo Acme 4090")
    assert "Acme 4090" in unused_gpu(0) and ".[gpu]" in unused_gpu(0)
    assert unused_gpu(1) is None
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert unused_gpu(0) is None


def test_no_driver_or_a_broken_one_is_no_gpu(driver):
    assert unused_gpu(0) is None
    driver("echo could not reach the driver; exit 9")
    assert unused_gpu(0) is None
