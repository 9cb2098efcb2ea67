"""How large an input may be. Each limit is checked before the work that it would make."""

from fsl.core.errors import UnreadableError

MAX_PIXELS = 250_000_000  # The largest phone cameras have 200 million.
MAX_BYTES = 1 << 30
MAX_UNPACKED_BYTES = 2 << 30  # This holds four 16-bit bands of `MAX_PIXELS`.
MAX_TILES = MAX_OUTLINES = 1_000_000  # A laptop would take most of a day over these.
MAX_VECTOR_BYTES = 512 << 20  # As GeoJSON, this holds about `MAX_OUTLINES`.
MAX_ATTRIBUTES = 1_500  # A GeoPackage holds 2,000 columns, and some of those are ours.
USE_TILES = "cut it into tiles, as `--tile 512px` does for a TIFF"
TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels; {USE_TILES}"


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(TOO_MANY_PIXELS)
