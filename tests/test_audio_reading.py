"""A file is read to its real end, whatever its header says, or is refused with the cause."""

import io
import os
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from media import RATE, chunk, encode, patched, plain, speech

from study.audio import files
from study.audio.lag import find_lag
from study.corpus import layouts
from study.errors import BadInput
from study.metrics.si_sdr import si_sdr

SEEDED = settings(
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def decoded(path, data=None):
    if data is not None:
        path.write_bytes(data)
    return files.decode(path)[0]


@pytest.mark.parametrize("trailer", [b"", chunk(b"LIST", b"INFOx") + chunk(b"own!", b"12")])
@pytest.mark.parametrize("size", [0, 2 * RATE, 6 * RATE + 44, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_with_a_wrong_size_is_whole_and_its_chunks_are_not_audio(tmp_path, size, trailer):
    data = patched(plain(speech()), 40, size) + trailer
    data = patched(data, 4, len(data) - 8 if size == 6 * RATE + 44 else min(size + 36, 2**32 - 1))
    assert np.array_equal(decoded(tmp_path / "x.wav", data), speech())


def test_an_unknown_chunk_before_a_fill_of_zeros_is_not_audio(tmp_path):
    data = plain(speech()) + chunk(b"own!", b"12") + bytes(300)
    assert np.array_equal(decoded(tmp_path / "x.wav", data), speech())


def test_a_wav_past_4_gib_whose_sizes_wrapped_is_whole(tmp_path):
    data = plain(speech())
    with (tmp_path / "x.wav").open("wb") as file:
        file.write(data[:44])
        file.seek(44 + 2**32)
        file.write(data[44:] + chunk(b"cue ", bytes(4)))
    with files.Reader(tmp_path / "x.wav") as reader:
        reader.seek(2**31)
        assert np.array_equal(reader.read(10 * RATE)[:, 0], speech())


def test_a_wav_that_claims_3_gb_is_truncated(tmp_path):
    data = patched(patched(plain(speech()), 40, 3 * 10**9), 4, 3 * 10**9 + 36)
    with pytest.raises(BadInput, match=r"x\.wav: the file is truncated"):
        decoded(tmp_path / "x.wav", data)


def with_stated_length(kind, frames, true):
    """A file of `true` frames, whose every length field says `frames`."""
    data = plain(speech()[:true], kind, "MPEG_LAYER_III" if kind == "MP3" else "PCM_16")
    if kind == "FLAC":
        return patched(data, 22, frames, 4, "big")
    if kind == "NIST":
        header = data[:1024].replace(b"count -i %d\n" % true, b"count -i %d\n" % frames)
        return header.ljust(1024)[:1024] + data[1024:]
    fields = {
        "WAV": [(4, 4), (40, 4)],
        "RF64": [(20, 8), (28, 8)],
        "W64": [(16, 8), (data.find(b"data") + 16, 8)],
        "AIFF": [(4, 4), (data.find(b"SSND") + 4, 4)],
        "CAF": [(data.find(b"data") + 4, 8)],
        "AU": [(8, 4)],
        "MP3": [(data.find(b"Xing") + 8, 4)],
    }[kind]
    order = "little" if kind in ("WAV", "RF64", "W64") else "big"
    change = (frames - true) // 576 if kind == "MP3" else 2 * (frames - true)
    for offset, width in fields:
        old = int.from_bytes(data[offset : offset + width], order)
        data = patched(data, offset, max(0, old + change), width, order)
    return data


@pytest.mark.parametrize("kind", ["WAV", "RF64", "W64", "AIFF", "CAF", "AU", "NIST", "FLAC", "MP3"])
@SEEDED
@given(true=st.integers(4000, 9000), change=st.integers(-9000, 20) | st.integers(0, 10**8))
def test_any_stated_length_gives_all_the_audio_or_is_named(tmp_path, kind, true, change):
    path = tmp_path / f"x.{kind.lower()}"
    path.write_bytes(with_stated_length(kind, max(0, true + change), true))
    if kind == "MP3" and 0 < change < 2 * 576:  # less than the header can tell
        return
    if change > 0:
        with pytest.raises(BadInput, match="the file is truncated"):
            decoded(path)
    elif kind == "MP3":
        samples = decoded(path)
        start = find_lag(speech()[:true], samples, RATE)
        assert si_sdr(speech()[:true], samples[start : start + true]) > 10
    else:
        assert np.array_equal(decoded(path), speech()[:true])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("x.m4a", "alac"), ("x.mka", "flac"), ("x.ogg", "VORBIS"), ("x.ogg", "OPUS")],
)
@SEEDED
@given(share=st.floats(0, 0.3) | st.floats(1.2, 1000))
def test_any_stated_duration_gives_all_the_audio_or_is_named(tmp_path, name, codec, share):
    from study.audio import ogg

    path = tmp_path / name
    if name == "x.ogg":
        *pages, (flags, position, segments) = ogg._pages(io.BytesIO(plain(speech(), "OGG", codec)))
        pages.append((flags, round(share * position), segments))
        data = b"".join(ogg._pack_page(f, p, number, s) for number, (f, p, s) in enumerate(pages))
    elif name == "x.mka":
        data = encode(path, speech(), codec).read_bytes()
        duration = data.index(b"\x44\x89\x88") + 3
        data = data[:duration] + struct.pack(">d", 3000 * share) + data[duration + 8 :]
    else:
        data = encode(path, speech(), codec).read_bytes()
        for box, offset in ((b"mvhd", 20), (b"tkhd", 24), (b"mdhd", 20)):
            at = data.rindex(box) + offset
            data = patched(data, at, round(share * int.from_bytes(data[at : at + 4])), 4, "big")
    if name == "x.ogg" and share > 1:
        with pytest.raises(BadInput, match="the file is truncated"):
            decoded(path, data)
    else:
        assert si_sdr(speech(), decoded(path, data)[: 3 * RATE]) > 10


@pytest.mark.parametrize("quiet", [slice(0, RATE), slice(RATE // 2, 5 * RATE // 2)])
def test_a_variable_rate_mp3_without_a_length_is_whole(tmp_path, quiet):
    samples = speech().copy()
    samples[quiet] = 0
    data = plain(samples, "MP3", "MPEG_LAYER_III")
    found = decoded(tmp_path / "x.mp3", data[data.index(b"\xff\xf3", 100) :])
    delay = 1105  # LAME's, which only the removed header told of
    assert si_sdr(samples, found[delay : delay + len(samples)]) > 10


@pytest.mark.parametrize(
    ("name", "codec"), [("x.mp3", "libmp3lame"), ("x.opus", "libopus"), ("x.flac", "flac")]
)
def test_files_joined_end_to_end_are_read_one_after_the_other(tmp_path, name, codec):
    path = tmp_path / name
    halves = [encode(path, part, codec).read_bytes() for part in np.split(speech(), [20000])]
    expected = np.concatenate([decoded(path, half) for half in halves])
    between = b"TAG".ljust(128) if name == "x.mp3" else b""
    assert np.array_equal(decoded(path, between.join(halves)), expected)
    assert np.array_equal(files.read(path, RATE, (2, 0.5)), expected[2 * RATE : 5 * RATE // 2])


@pytest.mark.parametrize(("kind", "subtype"), [("OGG", "VORBIS"), ("MP3", "MPEG_LAYER_III")])
@pytest.mark.parametrize("length", [10, 2010, 3486, 14722])
def test_an_encoders_padding_is_removed_exactly(tmp_path, kind, subtype, length):
    data = plain(speech()[:length], kind, subtype)
    found = decoded(tmp_path / "x.mp3", data)
    assert found == pytest.approx(soundfile.read(io.BytesIO(data))[0], abs=1e-4)


def test_chained_vorbis_is_whole_and_a_change_of_rate_is_named(tmp_path):
    link = plain(speech(), "OGG", "VORBIS")
    assert len(decoded(tmp_path / "x.ogg", link + link)) == 6 * RATE
    with pytest.raises(BadInput, match=r"at 8000 Hz after 3\.00 s"):
        decoded(tmp_path / "x.ogg", link + plain(speech(), "OGG", "VORBIS", 8000))


@pytest.mark.parametrize("kind", ["WAV", "RF64", "AIFF", "CAF", "AU"])
def test_joined_files_with_their_headers_are_refused(tmp_path, kind):
    with pytest.raises(BadInput, match="joined end to end"):
        decoded(tmp_path / "x.wav", 2 * plain(speech(), kind))


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("memo.m4a", "aac", {"movflags": "faststart"}),
        ("video.mp4", "aac", {"image": "video"}),
        ("video.mov", "pcm_s24le", {"image": "video"}),
        ("video.mkv", "flac", {"image": "video"}),
        ("call.webm", "libopus", {}),
        ("x.wv", "wavpack", {}),
        ("x.wav", "alac", None),
    ],
)
def test_what_ffmpeg_reads_is_read_and_is_named_when_cut_off(tmp_path, name, codec, options):
    if options is None:  # the name lies
        path = encode(tmp_path / "x.m4a", speech(), codec).rename(tmp_path / name)
    else:
        path = encode(tmp_path / name, speech(), codec, **options)
    assert [entry.path for entry in layouts.list_audio(tmp_path)] == [path]
    assert files.rate_of(path) == RATE
    assert si_sdr(speech(), decoded(path)) > 10
    with pytest.raises(BadInput, match="truncated"):
        decoded(path, path.read_bytes()[: path.stat().st_size * 2 // 3])


def test_amr_is_read(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (50, 32), np.uint8)
    frames[:, 0] = 0x3C  # 20 ms at 12.2 kb/s
    assert len(decoded(tmp_path / "x.amr", b"#!AMR\n" + frames.tobytes())) == 8000


@pytest.mark.parametrize(("kind", "subtype"), [("FLAC", "PCM_16"), ("OGG", "VORBIS")])
def test_damage_in_the_middle_is_not_skipped(tmp_path, kind, subtype):
    data = plain(speech(8), kind, subtype)
    with pytest.raises(BadInput, match=r"truncated|damaged"):
        decoded(tmp_path / "x.ogg", patched(data, len(data) // 2, 0, 20))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.m4a\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    real = encode(tmp_path / "real.m4a", speech(), "aac")
    with pytest.raises(BadInput, match=r"list\.m4a: cannot be read"):
        decoded(tmp_path / "list.m4a", text.format(real).encode())


@pytest.mark.parametrize(
    ("name", "codec"),
    [("x.flac", "flac"), ("x.mp3", "libmp3lame"), ("x.opus", "libopus"), ("x.m4a", "alac")],
)
def test_spans_are_exact_in_any_order_and_take_one_pass_in_order(
    tmp_path, monkeypatch, name, codec
):
    from study.audio import compressed

    monkeypatch.setattr(compressed, "HISTORY_S", 1)
    monkeypatch.setattr(compressed, "BLOCK_FRAMES", 4000)
    path = encode(tmp_path / name, np.tile(speech(), 5), codec)
    whole = decoded(path)
    opened = []
    open_part = compressed.open_part
    monkeypatch.setattr(
        compressed, "open_part", lambda *given: opened.append(1) or open_part(*given)
    )

    def check(start):
        span = files.read(path, RATE, (start / RATE, 1.5))
        assert np.array_equal(span, whole[start : start + 3 * RATE // 2])

    for start in range(0, len(whole), RATE + 1):
        check(start)
    assert len(opened) == 1
    for start in (77, 200_001, 100_003, len(whole) - 5, len(whole) + 9999, 0):
        check(start)


@pytest.mark.parametrize("name", ["x.flac", "x.wav"])
def test_a_file_past_the_limit_is_refused_before_it_is_decoded(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "UNMEASURED_SAMPLES", 1 << 16)
    with soundfile.SoundFile(tmp_path / name, "w", 1000, 1) as file:
        file.write(np.ones(7300 * 1000, np.int16))
    files.rate_of(tmp_path / name)  # imports FFmpeg
    tracemalloc.start()
    with pytest.raises(BadInput, match="limit of 2 hours"):
        files.read_whole(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


def test_a_file_of_many_blocks_is_joined_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "UNMEASURED_SAMPLES", RATE)
    assert np.array_equal(decoded(tmp_path / "x.flac", plain(speech(), "FLAC")), speech())


def test_wav_is_read_without_loading_ffmpeg(tmp_path):
    (tmp_path / "x.wav").write_bytes(plain(speech()))
    code = (
        "import sys, pathlib; from study.audio import files, writing;"
        "writing.form_of(files.Reader(pathlib.Path(sys.argv[1]))); print('av' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "x.wav"]) == b"False\n"


def test_a_converted_copy_is_passed_over_only_if_its_audio_is_the_same(tmp_path):
    for name, samples in {"a": speech(), "b": speech()[:-1]}.items():
        (tmp_path / f"{name}.wav").write_bytes(plain(speech()))
        (tmp_path / f"{name}.wav.flac").write_bytes(plain(samples, "FLAC"))
    assert [e.name for e in layouts.list_audio(tmp_path)] == ["a.wav", "b.wav", "b.wav.flac"]
    assert list(layouts.survey(tmp_path).passed_over) == [tmp_path / "a.wav.flac"]


def test_pipes_are_refused_as_pipes(tmp_path):
    os.mkfifo(fifo := tmp_path / "x.wav")
    for path in (Path("-"), Path("/dev/stdin"), fifo):
        for use in (layouts.list_audio, files.decode):
            with pytest.raises(BadInput, match="pipes are not read"):
                use(path)
