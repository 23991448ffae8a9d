"""Outputs keep their source's form, length and metadata, and nothing that is now false."""

import io

import av
import numpy as np
import pytest
import soundfile
from media import RATE, chunk, encode, patched, plain, speech

from study.audio import files
from study.commands.rewrite import Process, rewrite
from study.metrics.si_sdr import si_sdr


def halved(source, rate=RATE):
    """Rewrites a file at half its level, checks the audio, and returns the output's path."""
    process = Process(lambda channels: channels[None] / 2, rate, "halve")
    outcome = rewrite(process, [source], source.parent / "out")
    assert not outcome.failed
    before, rate_before = files.read_whole(source)
    after, rate_after = files.read_whole(outcome.written[0])
    assert (after.shape, rate_after) == (before.shape, rate_before)
    assert np.std(after - before / 2) < 0.3 * np.std(after)
    return outcome.written[0]


def test_a_recorders_chunks_are_kept_and_its_measurements_are_not(tmp_path):
    bext = patched(b"scene 4".ljust(602, b"\0"), 346, 2, 2)
    before = chunk(b"iXML", b"<BWFXML><SCENE>4</SCENE></BWFXML>") + chunk(b"LIST", b"INFOown")
    after = chunk(b"cue ", bytes(28)) + chunk(b"guan", b"GUANO|Version: 1.0\n")
    stale = chunk(b"MD5 ", bytes(16)) + chunk(b"levl", bytes(120))
    data = plain(speech(), subtype="PCM_24")
    data = data[:36] + chunk(b"bext", bext) + before + data[36:] + stale + after
    (tmp_path / "x.wav").write_bytes(patched(data, 4, len(data) - 8))
    output = halved(tmp_path / "x.wav")
    written = output.read_bytes()
    unmeasured = bext[:412] + b"\xff\x7f" * 5 + bext[422:]
    assert written.startswith(patched(data[:36], 4, len(written) - 8) + chunk(b"bext", unmeasured))
    assert before + b"data" in written
    assert written.endswith(after)
    assert len(written) == len(data) - len(stale)
    assert soundfile.info(output).frames == len(speech())


@pytest.mark.parametrize(
    ("kind", "subtype", "endian"),
    [
        ("WAV", "FLOAT", "FILE"),
        ("WAV", "PCM_16", "BIG"),
        ("WAV", "IMA_ADPCM", "FILE"),
        ("WAVEX", "PCM_24", "FILE"),
        ("RF64", "PCM_U8", "FILE"),
        ("W64", "PCM_24", "FILE"),
        ("AIFF", "FLOAT", "FILE"),
        ("CAF", "PCM_24", "FILE"),
        ("AU", "ULAW", "FILE"),
        ("NIST", "PCM_16", "BIG"),
    ],
)
def test_uncompressed_formats_keep_their_form_and_tags(tmp_path, kind, subtype, endian):
    tagged = kind not in ("W64", "AU", "NIST")
    with soundfile.SoundFile(tmp_path / "x.snd", "w", RATE, 1, subtype, endian, kind) as file:
        if tagged:
            file.title = "take 1"
        file.write(speech()[:-1])
    output = halved(tmp_path / "x.snd")
    with soundfile.SoundFile(output) as after, soundfile.SoundFile(tmp_path / "x.snd") as before:
        for fact in ("format", "subtype", "endian", "title"):
            assert getattr(after, fact) == getattr(before, fact)
    assert b"PEAK" not in output.read_bytes()[:200]


def test_a_sphere_header_keeps_its_fields_but_not_its_checksum(tmp_path):
    data = plain(speech(), "NIST")
    fields = b"speaker_id -s4 fcjf\nsample_checksum -i 7\nend_head"
    (tmp_path / "x.sph").write_bytes(data[:1024].replace(b"end_head", fields)[:1024] + data[1024:])
    header = halved(tmp_path / "x.sph").read_bytes()[:1024]
    assert b"speaker_id -s4 fcjf\n" in header
    assert b"checksum" not in header


def described(path):
    """Tags and pictures."""
    with av.open(path) as container:
        tags = container.metadata | container.streams.audio[0].metadata
        images = container.streams.video
        pictures = [bytes(p) for p in container.demux(*images) if p.size] if images else []
    return {name.lower(): text for name, text in tags.items()}, pictures


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("x.flac", "flac", {"image": "cover"}),
        ("x.mp3", "libmp3lame", {"image": "cover"}),
        ("x.m4a", "aac", {"image": "cover"}),
        ("x.m4a", "alac", {"movflags": "use_metadata_tags"}),
        ("x.opus", "libopus", {}),
        ("x.webm", "libopus", {}),
        ("x.mka", "flac", {}),
        ("x.wv", "wavpack", {}),
    ],
)
def test_tags_and_pictures_are_kept(tmp_path, name, codec, options):
    # The long one fills more than an Ogg page.
    given = {"title": "naïve 声", "comment": "dawn " * 14000, "habitat": "wood"}
    source = tmp_path / name
    encode(source, speech(), codec, tags=given | {"REPLAYGAIN_TRACK_PEAK": "0.5"}, **options)
    output = halved(source)
    assert output.name == name
    tags_before, pictures_before = described(source)
    tags, pictures = described(output)
    assert tags["title"] == given["title"]
    assert [tags.get(key) for key in given] == [tags_before.get(key) for key in given]
    assert pictures == pictures_before
    assert len(pictures) == ("image" in options)
    if "movflags" not in options:
        assert "replaygain_track_peak" not in tags


@pytest.mark.parametrize(
    ("name", "codec", "rate", "bit_rate"),
    [
        ("x.mp3", "libmp3lame", 44100, 320_000),
        ("x.mp3", "libmp3lame", 8000, 16_000),
        ("x.m4a", "aac", 44100, 40_000),
        ("x.opus", "libopus", 48000, 160_000),
    ],
)
def test_the_bit_rate_and_the_level_are_kept(tmp_path, name, codec, rate, bit_rate):
    source = encode(tmp_path / name, speech(), codec, rate=rate, bit_rate=bit_rate)
    output = halved(source, rate)
    assert output.stat().st_size == pytest.approx(source.stat().st_size, rel=0.25)
    assert files.decode(output)[0].std() == pytest.approx(files.decode(source)[0].std() / 2, 0.02)


@pytest.mark.parametrize("level", [0.1, 0.7])
def test_vorbis_keeps_its_quality_and_its_order_of_channels(tmp_path, level):
    channels = np.stack([np.roll(speech(), 999 * number) for number in range(3)], axis=1)
    source = tmp_path / "x.ogg"
    source.write_bytes(plain(channels, "OGG", "VORBIS", compression_level=level))
    output = halved(source)
    assert output.stat().st_size == pytest.approx(source.stat().st_size, rel=0.2)
    assert si_sdr(channels[:, 1], soundfile.read(output)[0][:, 1]) > 10


@pytest.mark.parametrize("name", ["x.mp3", "x.m4a", "x.opus", "x.webm"])
@pytest.mark.parametrize("length", [2304, 3486, 5807])
def test_a_lossy_output_has_the_exact_length(tmp_path, name, length):
    codec = {"x.mp3": "libmp3lame", "x.m4a": "aac"}.get(name, "libopus")
    halved(encode(tmp_path / name, speech()[9000 : 9000 + length], codec, bit_rate=64000))


def test_a_video_gives_an_audio_file_and_never_takes_anothers_name(tmp_path):
    video = encode(tmp_path / "x.mp4", speech(), "aac", image="video", tags={"title": "walk"})
    output = halved(video)
    assert output.name == "x.m4a"
    assert described(output)[0]["title"] == "walk"
    assert not described(output)[1]
    memo = encode(tmp_path / "x.m4a", speech(), "aac")
    outcome = rewrite(Process(lambda x: x[None], RATE, ""), [video, memo], tmp_path / "both")
    assert [path.name for path in outcome.written] == ["x.mp4.m4a", "x.m4a"]


def test_a_stereo_mp3_in_a_video_keeps_its_bit_rate_and_tags(tmp_path):
    stereo = np.stack([speech(), speech()[::-1]], axis=1)
    video = tmp_path / "x.mkv"
    options = {"rate": 44100, "bit_rate": 256_000, "image": "video", "tags": {"title": "walk"}}
    # No longer, or av's encoder fails at this bit rate.
    output = halved(encode(video, stereo[:20000], "libmp3lame", **options), 44100)
    assert described(output)[0]["title"] == "walk"
    assert 8 * output.stat().st_size / (20000 / 44100) == pytest.approx(256_000, rel=0.25)


def test_a_format_that_cannot_be_encoded_becomes_lossless_with_a_message(tmp_path, capsys):
    source = encode(tmp_path / "x.wma", speech(), "wmav2", bit_rate=32000, tags={"title": "memo"})
    output = halved(source)
    assert output.name == "x.flac"
    assert described(output)[0]["title"] == "memo"
    assert si_sdr(files.decode(source)[0], files.decode(output)[0]) > 90
    assert "wmav2 cannot be encoded as it was" in capsys.readouterr().err


def test_a_wav_output_past_4_gib_is_rf64(tmp_path, monkeypatch):
    from study.audio import tags, writing

    data = plain(speech())
    with (tmp_path / "x.wav").open("wb") as file:
        file.write(data)
        file.seek(2**32, io.SEEK_CUR)
        file.write(chunk(b"guan", b"GUANO"))
    made = plain(speech(), "RF64")
    size = 2**32 + 2 * len(speech())
    # The files are sparse, so the samples are stepped over and not copied.
    monkeypatch.setattr(tags, "copy_range", lambda _, start, stop, out: out.seek(stop - start, 1))
    with (
        files.Reader(tmp_path / "x.wav") as reader,
        (tmp_path / "encoded").open("w+b") as encoded,
        (tmp_path / "out.wav").open("wb") as out,
    ):
        encoded.write(patched(made, 28, size, 8))
        encoded.truncate(len(made) + 2**32)
        writing.form_of(reader).finish(encoded, out)
    info = soundfile.info(tmp_path / "out.wav")
    assert (info.format, info.frames) == ("RF64", size // 2)
    with (tmp_path / "out.wav").open("rb") as file:
        assert int.from_bytes(file.read(28)[20:], "little") + 8 == file.seek(0, io.SEEK_END)
        file.seek(-14, io.SEEK_END)
        assert file.read() == chunk(b"guan", b"GUANO")
