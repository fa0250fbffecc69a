"""ns-3's own draws go in, and ns-3's start times must come out."""

import json
from pathlib import Path

import pytest

import dcfsim
from dcfsim.packet import engine, frames

TIMELINES = sorted(Path(__file__).with_name("timelines").glob("*.toml"))


def test_the_timelines_are_there():
    assert len(TIMELINES) == 12


@pytest.mark.parametrize("frame_by_frame", [False, True])
@pytest.mark.parametrize("path", TIMELINES, ids=lambda path: path.stem)
def test_replays_to_the_nanosecond(path, frame_by_frame, monkeypatch):
    if frame_by_frame:
        monkeypatch.setattr(engine, "Rounds", frames.Frames)
    timeline = json.loads(path.with_suffix(".json").read_text())
    attempts = dcfsim.run(path, attempts=True, script=timeline["script"]).attempts
    early = attempts[attempts["start_ns"] < timeline["until_ns"]]
    assert early[["start_ns", "station"]].to_numpy().tolist() == timeline["starts"]
