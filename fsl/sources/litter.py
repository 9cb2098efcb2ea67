"""The names under which systems, network drives and cameras keep things that are not photos."""

import re

LITTER = re.compile(
    r"""
    \..* | __macosx | __pycache__ | lost\+found | lost\.dir | found\.\d{3}
    # Windows, and shares that a Mac has used.
    | \$recycle\.bin | recycler | system\ volume\ information | dfsrprivate
    | network\ trash\ folder | temporary\ items
    # Network drives.
    | [\#@~](recycle(\.bin)? | (recently-)?snapshots?)
    | @(eadir | __thumb | transcode | sharebin | tmp)
    # The previews of cameras, editors and GIS programs.
    | thmbnl | avf_info | .*\.(thm | scr | lrdata | cop | cot | ovr | msk)
    # Editors' backups, and unfinished copies.
    | .*\.(\w+_original | \w+_exiftool_tmp | bak | orig | tmp | part | partial | crdownload)
    | .*\.\w+(\.old | \.backup | ~) | ~\$.*
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
MASK_LEGEND = "mask-classes.csv"  # A folder that holds this holds masks.
COPIES = re.compile(r"_*(thumbs?|thumbnails?|backups?)", re.IGNORECASE)


def is_litter(name: str) -> bool:
    return bool(LITTER.fullmatch(name))


def holds_copies(folder_name: str) -> bool:
    """Such a folder is passed over aloud, because a person may keep the only copies in it."""
    return bool(COPIES.fullmatch(folder_name))
