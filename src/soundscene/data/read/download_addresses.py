"""The public sets that can be downloaded: their terms, addresses, sizes and checksums."""

from dataclasses import dataclass
from typing import NamedTuple


class Archive(NamedTuple):
    """A zip file. Without an `md5`, its `size` in bytes is approximate."""

    name: str
    url: str
    size: int
    md5: str | None


@dataclass(frozen=True)
class PublicSet:
    """A data set whose archives all unpack into the folder `root`."""

    title: str
    licence: str
    credit: str
    root: str
    archives: tuple[Archive, ...]

    @property
    def size(self) -> int:
        """The bytes to download."""
        return sum(archive.size for archive in self.archives)


def _tut(year: int, part: str, record: int, files: list[tuple[str, int, str]]) -> PublicSet:
    root = f"TUT-acoustic-scenes-{year}-{part}"
    address = f"https://zenodo.org/record/{record}/files"
    return PublicSet(
        title=f"TUT Acoustic Scenes {year}, {part} set",
        licence="non-commercial use only, on its authors' terms",
        credit="A. Mesaros, T. Heittola and T. Virtanen, Tampere University of Technology",
        root=root,
        archives=tuple(
            Archive(f"{root}.{name}.zip", f"{address}/{root}.{name}.zip", size, md5)
            for name, size, md5 in files
        ),
    )


PUBLIC_SETS: dict[str, PublicSet] = {
    "esc50": PublicSet(
        title="ESC-50",
        licence="CC BY-NC 3.0",
        credit="K. J. Piczak, 2015",
        root="ESC-50-master",
        archives=(
            # GitHub builds this archive on request, so it has no stable checksum.
            Archive(
                "ESC-50-master.zip",
                "https://github.com/karolpiczak/ESC-50/archive/master.zip",
                600_000_000,
                None,
            ),
        ),
    ),
    "tut2016-development": _tut(
        2016,
        "development",
        45739,
        [
            ("doc", 69_671, "f94ad46eb36325d9fbce5d60f7fc9926"),
            ("meta", 28_815, "779b33da2ebbf8bde494b3c981827251"),
            ("error", 1_283, "a0d3e0d81b0a36ece87d0f3a9124a386"),
            ("audio.1", 1_070_981_236, "e39546e65f2e72517b6335aaf0c8323d"),
            ("audio.2", 1_067_186_166, "d36cf3253e2c041f68e937a3fe804807"),
            ("audio.3", 1_073_644_405, "0393a9620ab882b1c26d884eccdcffdd"),
            ("audio.4", 1_072_111_347, "fb3e4e0cd7ea82120ec07031dee558ce"),
            ("audio.5", 1_069_681_513, "a19cf600b33c8f88f6ad607bafd74057"),
            ("audio.6", 1_072_890_150, "591aad3219d1155342572cc1f6af5680"),
            ("audio.7", 1_069_265_197, "9e6c1897789e6bce13ac69c6caedb7ab"),
            ("audio.8", 528_461_098, "c4718354f48fcc9dfc7305f6cd8325c8"),
        ],
    ),
    "tut2016-evaluation": _tut(
        2016,
        "evaluation",
        165995,
        [
            ("doc", 69_217, "ef315bf912d1124050646888cc3ceba2"),
            ("meta", 5_962, "0d5c131fc3f50c682de62e0e648aceba"),
            ("audio.1", 1_067_685_684, "7c6c2e54b8a9c4c37a803b81446d16fe"),
            ("audio.2", 1_068_308_900, "7930f1dc26707ab3ba9526073af87333"),
            ("audio.3", 538_894_804, "17187d633d6402aee4b481122a1b28f0"),
        ],
    ),
    "tut2017-development": _tut(
        2017,
        "development",
        400515,
        [
            ("doc", 54_796, "2065495aaf3f1103e795c9899e2af1df"),
            ("meta", 104_321, "9007fd4772d816590c5db5f5e9568f5d"),
            ("error", 1_432, "802c700b021769e52a2c1e3b9c117a1b"),
            ("audio.1", 1_071_445_248, "251325a9afaaad0326ad1c57f57d514a"),
            ("audio.2", 1_073_453_613, "c26861e05147dc319b4250eb103d9d99"),
            ("audio.3", 1_073_077_819, "a4815775f8a5e629179726ee4cd4f55a"),
            ("audio.4", 1_072_822_038, "1732b03afe8c53ef8bba80ba14766e57"),
            ("audio.5", 1_072_644_652, "611be754a0c951185c6ae4b7643c19a0"),
            ("audio.6", 1_072_667_888, "165a201db800d3ea76fce5a9c2bd97d7"),
            ("audio.7", 1_073_417_661, "c7d79db84264401c0f8680dcc36013ad"),
            ("audio.8", 1_072_381_222, "35043f25123439392338c790494c7a19"),
            ("audio.9", 1_072_087_738, "0805dcf5d8e6871dc9610182b2efb93a"),
            ("audio.10", 1_046_262_120, "5df83a191295a04e290b125c634e13e7"),
        ],
    ),
    "tut2017-evaluation": _tut(
        2017,
        "evaluation",
        1040168,
        [
            ("doc", 53_687, "53709a07416ea3b617c02fcf67dbeb9c"),
            ("meta", 4_473, "200eee9493e8044403e1326e3d05cfde"),
            ("audio.1", 1_071_856_687, "3d6dda4445871e9544e0fefe7d14c7d9"),
            ("audio.2", 1_073_362_972, "4085ef5fa286f2169074993a4e405953"),
            ("audio.3", 1_071_521_152, "cac432579e7cf2dff0aec7aaed248956"),
            ("audio.4", 382_756_463, "664bf09c3d24bd26c6b587f1d709de36"),
        ],
    ),
}
