import os
import sys

import pytest

from meshlos.scanning.formats import apart
from meshlos.scanning.formats.refusal import Refusal
from meshlos.scanning.formats.sources import DiskFolder, Source
from meshlos.scanning.formats.xyz import read_xyz
from tests.scanning.formats import bad_decoders


@pytest.fixture
def source(tmp_path):
    return Source(b"0 0 0\n1 2 3\n", "a.xyz", DiskFolder(tmp_path))


def test_a_decoder_that_crashes_is_a_refusal_and_the_next_file_is_read(source):
    with pytest.raises(Refusal, match="crash"):
        apart.read_apart(bad_decoders.crash, source)
    assert apart.read_apart(read_xyz, source).points.tolist() == [[0, 0, 0], [1, 2, 3]]


def test_a_decoder_that_stalls_is_stopped(source, monkeypatch):
    monkeypatch.setattr(apart, "PATIENCE_S", 0.05)
    with pytest.raises(Refusal, match="stall"):
        apart.read_apart(bad_decoders.stall, source)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_decoder_may_not_take_gigabytes_for_a_small_file(source):
    with pytest.raises(Refusal, match="more memory than"):
        apart.read_apart(bad_decoders.hoard, source)


def test_what_a_decoder_prints_goes_nowhere(source, capfd):
    assert apart.read_apart(bad_decoders.chatter, source) != os.getpid()
    assert capfd.readouterr() == ("", "")
