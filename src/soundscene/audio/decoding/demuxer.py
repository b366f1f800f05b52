"""A media container opened by FFmpeg, as the packets of its default sound track."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import av
from av.container import InputContainer

from soundscene.audio.decoding.containers import FileVersion
from soundscene.base.errors import InputError

Packet: TypeAlias = "av.Packet[Any]"

# The demuxers that read sound from the file itself. FFmpeg also has some that follow a list of
# other files or addresses, which a recording must never make it do.
_MEDIA_FORMATS = ",".join(
    [
        "wav,w64,aiff,au,caf,avr,epaf,iff,ircam,nistsphere,nsp,pvf,sds,sox,voc,wve,xwma,dsf",
        "flac,ape,bonk,mlp,osq,rka,shn,tak,truehd,tta,wavarc,wv",
        "mp3,aac,loas,ac3,eac3,dts,dtshd,spdif,mpc,mpc8,oma,aea,aa,qoa,vqf,lc3,sbc,dfpwm",
        "amr,amrnb,amrwb,act,codec2,dss,g722,g723_1,g729,gsm,ilbc,qcp,mmf",
        "alaw,mulaw,s8,u8,s16le,u16le,sln,aptx,aptx_hd,adx,ast,bfstm,brstm,fsb,hca",
        "ogg,mov,matroska,avi,asf,flv,live_flv,mpeg,mpegts,mxf,gxf,nut,rm,dv,dhav,wtv,swf,nsv,nuv",
    ]
)
_OPTIONS = {
    "format_whitelist": _MEDIA_FORMATS,
    "protocol_whitelist": "file,subfile",
    "correct_ts_overflow": "0",  # It would take a step back, at a join, for a leap of 26 hours.
}
# These declare a track only when its first packet comes, which may be after FFmpeg has looked.
_HEADERLESS_FORMATS = ("flv", "mpeg", "mpegts")
_LONG_LOOK = {"analyzeduration": str(600 * av.time_base), "probesize": str(2**27)}
_LARGEST_PACKET = 2**16


class Media(NamedTuple):
    """A file or a `part` of its bytes, with its demuxer's name if known, and options for that."""

    file: FileVersion
    format: str | None = None
    options: tuple[tuple[str, str], ...] = ()
    part: range | None = None


class Demuxer:
    """An open container. `packets` goes on from wherever the last seek led."""

    def __init__(self, media: Media) -> None:
        self._container, self._track = _open_track(media)
        self.format: str = self._container.format.name
        self.codec = self._track.codec_context
        self.tick = float(self._track.time_base or 0)
        self.seconds: float = max(0, self._container.duration or 0) / av.time_base
        self.damaged = self.ended_early = False
        self._size = media.file.size
        self.packets = self._demuxed()

    def others_begin(self) -> list[float]:
        """The first timestamp of each other track of pictures or sound, in seconds."""
        return [
            float(other.start_time * other.time_base)
            for other in (*self._container.streams.video, *self._container.streams.audio)
            if other.index != self._track.index and other.start_time is not None and other.time_base
        ]

    def decode(self, packet: Packet) -> list[av.AudioFrame]:
        """A packet's frames, or none if it is damaged."""
        try:
            return self.codec.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []

    def seek_time(self, timestamp: float) -> None:
        """Go to a timestamp in seconds, or near it. No packets follow if that fails."""
        self._seek(int(timestamp / self.tick), stream=self._track)

    def seek_offset(self, offset: int) -> None:
        """Go to a byte. No packets follow if that fails."""
        self._seek(offset, unsupported_byte_offset=True)

    def close(self) -> None:
        """Release the file."""
        self.packets = iter(())  # Its generator refers to this object, and would keep it alive.
        self._container.close()

    def _seek(self, place: int, **how: Any) -> None:
        try:
            self._container.seek(place, **how)
        except av.FFmpegError:
            self.packets = iter(())
        else:
            self.packets = self._demuxed()

    def _demuxed(self) -> Iterator[Packet]:
        offset = self._size
        try:
            for packet in self._container.demux(self._track):
                offset = packet.pos or offset
                yield packet
        # PyAV may raise the last at the end of a file in which a new track appeared midway.
        except (av.InvalidDataError, av.EOFError, IndexError):
            self.damaged = True
        if self.format in _HEADERLESS_FORMATS:
            self.ended_early = self._size - offset > max(_LARGEST_PACKET, self._size / 10)


def _open_track(media: Media) -> tuple[InputContainer, av.AudioStream]:
    for look in ({}, _LONG_LOOK):
        container = _open(media, dict(media.options) | look)
        tracks = [track for track in container.streams.audio if _is_known(track)]
        if tracks:
            return container, _default_of(tracks)
        may_come_later = container.format.name in _HEADERLESS_FORMATS
        container.close()
        if not may_come_later:
            break
    raise InputError(f"{media.file.path}: not audio that can be read (it has no audio track)")


def _open(media: Media, options: dict[str, str]) -> InputContainer:
    path, part = media.file.path, media.part
    address = f"file:{path}"  # With "file:", a name such as "http:..." stays a name.
    if part is not None:
        address = f"subfile,,start,{part.start},end,{part.stop},,:{address}"
    try:
        container: InputContainer = av.open(
            address, format=media.format, container_options=options | _OPTIONS
        )
    except av.FFmpegError as error:
        cause = error.strerror
        if _is_text(path):
            cause = "it is text, such as a playlist; only media files are opened"
        elif isinstance(error, ValueError) and not isinstance(error, av.InvalidDataError):
            cause = "it is not an audio or video container, or its header is invalid"
        raise InputError(f"{path}: not audio that can be read ({cause})") from error
    return container


def _is_text(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return all(byte >= 32 or byte in b"\t\n\r" for byte in file.read(512))
    except OSError:
        return False


def _is_known(track: av.AudioStream) -> bool:
    codec = track.codec_context
    return bool(codec and codec.rate and codec.format)


def _default_of(tracks: list[av.AudioStream]) -> av.AudioStream:
    """The first track that is marked as the default, or else the first."""
    return max(tracks, key=lambda track: av.stream.Disposition.default in track.disposition)
