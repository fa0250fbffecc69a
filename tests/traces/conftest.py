from pathlib import Path

import pytest

import dcfsim


@pytest.fixture
def saved():
    return Path(__file__).parent / "saved"


@pytest.fixture
def file(tmp_path):
    def write(content, suffix=".csv"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def packets():
    """Each (time in µs, size in bytes) of a trace with these keys."""

    def read(path, downlink=False, duration_s=1, **keys):
        group = {"load_mbps": 0, "downlink_trace" if downlink else "trace": {"file": path, **keys}}
        (kind,) = dcfsim.load({"duration_s": duration_s, "stations": [group]}).flow_kinds
        return list(zip((kind.trace.times_ns / 1000).tolist(), kind.trace.sizes_bytes.tolist(), strict=True))

    return read
