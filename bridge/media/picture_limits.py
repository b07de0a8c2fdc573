"""How large a picture may be when it arrives, and when it is stored."""

import math

MOST_MEGAPIXELS_SENT = 250
# An area, since a limit on the long side alone would make a long screenshot too narrow to read.
MOST_PIXELS = 3_000_000
LONGEST_SIDE = 8000
MOST_BYTES = 1_400_000  # ten of them, in base64, fit a request of 20 MB


def fitted(size: tuple[int, int]) -> tuple[int, int]:
    width, height = size
    scale = min(1, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(size))
    return max(1, int(width * scale)), max(1, int(height * scale))
