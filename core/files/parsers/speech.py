"""Speech as text: PyAV decodes the sound, and Whisper runs on ONNX Runtime."""

import io
import os
from array import array
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import av
import onnx_asr

from core.files.errors import FileError

_RATE = 16_000
_MOST_MINUTES = 30
_QUIET = 100


def transcribe(data: bytes, model: str) -> str:
    spoken = [part for part in _parts(_samples(data)) if max(part) > _QUIET]
    if not spoken:
        raise FileError("The recording is silent. Please record it again, or type the message.")
    whisper = _load(model)
    # Imported by name, so that the types check the same with and without the extra.
    numpy = import_module("numpy")
    heard = (whisper.recognize(numpy.array(part, "float32") / 32768).strip() for part in spoken)
    return " ".join(heard)


def _samples(data: bytes) -> "array[int]":
    samples = array("h")
    resampler = av.AudioResampler("s16", "mono", _RATE)
    # A playlist names other files and addresses, so only real containers are opened.
    containers = {"format_whitelist": "ogg,mov,matroska,wav,mp3,flac,aac,amr,aiff,caf,asf"}
    try:
        with av.open(io.BytesIO(data), "r", container_options=containers) as container:
            for frame in container.decode(audio=0):
                for even in resampler.resample(frame):
                    samples.frombytes(bytes(even.planes[0])[: even.samples * 2])
                if len(samples) > _MOST_MINUTES * 60 * _RATE:
                    raise FileError(
                        f"The recording is over {_MOST_MINUTES} minutes. Please send it in parts."
                    )
    except (av.FFmpegError, IndexError):
        raise FileError(
            "The recording is damaged or holds no sound. Please send it again, or type the message."
        ) from None
    return samples


def _parts(samples: "array[int]") -> Iterator["array[int]"]:
    """Whisper hears 30 seconds at a time, so cut at the quietest moment before that."""
    start, moment = 0, _RATE // 5
    while len(samples) - start > 30 * _RATE:
        moments = range(start + 20 * _RATE, start + 29 * _RATE, moment // 2)
        cut = min(moments, key=lambda at: sum(map(abs, samples[at : at + moment]))) + moment // 2
        yield samples[start:cut]
        start = cut
    if len(samples) - start > moment:
        yield samples[start:]


def _load(model: str) -> Any:
    where = ("whisper", model) if os.path.isdir(model) else (model,)
    try:
        return onnx_asr.load_model(*where, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise FileError(
            f"The speech model could not be loaded ({type(error).__name__}), so please type the "
            "message. An owner can check the network, and that the voice setting names a Whisper "
            "model in ONNX form, such as Xenova/whisper-tiny, or a folder that holds one."
        ) from None
