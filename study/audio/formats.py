"""Which files are audio, and which library decodes each. Content decides, as names often lie."""

from typing import BinaryIO

from study.audio import chunks
from study.audio.window import read_at

SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf"),
    *(".sph", ".nist", ".voc", ".ircam", ".flac", ".wv", ".ape", ".tta", ".tak", ".shn", ".dsf"),
    *(".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".spx", ".m4a", ".m4b", ".m4r", ".aac"),
    *(".wma", ".amr", ".awb", ".3ga", ".ac3", ".eac3", ".dts", ".mka", ".weba", ".mpc", ".gsm"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".3gp", ".3g2", ".flv"),
    *(".mpg", ".mpeg", ".mts", ".m2ts", ".ogv", ".mxf", ".dss", ".ra"),
}
# AU and IRCAM, and then the rarer formats of libsndfile.
PLAIN_MAGIC = (b".snd", b"dns.", b"\x64\xa3", b"2BIT", b"PVF1", b" paf", b"fap ")
PLAIN_SUFFIXES = {".htk", ".mat", ".sd2", ".sds", ".svx", ".xi", ".wve", ".ircam"}
# PCM, Microsoft's ADPCM, float, A-law, mu-law, IMA ADPCM, GSM, NMS, G.721 and "extensible".
PLAIN_WAV_CODECS = {0x1, 0x2, 0x3, 0x6, 0x7, 0x11, 0x31, 0x38, 0x40, 0xFFFE}
PLAIN_CAF_CODECS = {b"lpcm", b"ulaw", b"alaw"}


def is_plain(file: BinaryIO, origin: int, suffix: str) -> bool:
    """Whether libsndfile decodes it. FFmpeg takes all else."""
    head = read_at(file, origin, 1024)
    dialect = chunks.dialect_of(head)
    if dialect is chunks.CAF:
        return head[28:32] in PLAIN_CAF_CODECS
    if dialect:
        described = chunks.read_layout(file, dialect, origin).find(b"fmt ")
        if not described:
            return True
        return int.from_bytes(read_at(file, described.start, 2), dialect.order) in PLAIN_WAV_CODECS
    if head.startswith(b"NIST_1A"):
        return b"shorten" not in head
    return head.startswith(PLAIN_MAGIC) or suffix in PLAIN_SUFFIXES
