"""A child process: reads a recording from standard input and prints its words, or an error, as JSON."""

import io
import json
import sys
from contextlib import suppress

import av
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from bridge.media.speech import SpeechError

MOST_MINUTES = 10
SAMPLE_RATE = 16_000
# FFmpeg also reads playlists, which would have it open the files and addresses that they name.
FORMATS = "aac,amr,flac,matroska,mov,mp3,ogg,wav"


def decode(data: bytes) -> NDArray[np.float32]:
    """Stops at the limit, since a small file can hold hours of sound."""
    resampler = av.AudioResampler(format="flt", layout="mono", rate=SAMPLE_RATE)
    samples = av.AudioFifo()
    try:
        with av.open(io.BytesIO(data), "r", options={"format_whitelist": FORMATS}, metadata_errors="ignore") as file:
            for frame in file.decode(audio=0):
                frame.pts = None  # recordings have gaps, which the FIFO would refuse
                for resampled in resampler.resample(frame):
                    samples.write(resampled)
                if samples.samples > MOST_MINUTES * 60 * SAMPLE_RATE:
                    raise SpeechError(f"The recording is longer than {MOST_MINUTES} minutes.")
    except (av.FFmpegError, IndexError, ValueError):
        raise SpeechError("The recording is damaged, or in an unknown format.") from None
    whole = samples.read()
    return np.asarray(whole.to_ndarray()[0] if whole else [], np.float32)


def load(name: str) -> WhisperModel:
    for cached in (True, False):
        with suppress(Exception):  # the hub client and CTranslate2 share no error type
            return WhisperModel(name, device="cpu", compute_type="int8", local_files_only=cached)
    raise SpeechError(f"The speech model {name} cannot be loaded. Check its name and the connection to the hub.")


def transcribe(model: str, data: bytes) -> str:
    sound = decode(data)
    # Without voice detection, Whisper invents words for silence.
    segments, _ = load(model).transcribe(sound, vad_filter=True)
    return "".join(segment.text for segment in segments)


if __name__ == "__main__":
    try:
        print(json.dumps({"text": transcribe(sys.argv[1], sys.stdin.buffer.read())}))
    except SpeechError as error:
        print(json.dumps({"error": str(error)}))
