"""Real speech from espeak-ng, through a real Whisper model, which the first run downloads."""

import io
import shutil
import subprocess
import wave
from importlib.util import find_spec

import pytest

from core.files.errors import FileError
from core.files.voice import transcribe

TINY = "Xenova/whisper-tiny"
INSTALLED = find_spec("onnx_asr") is not None


def needs_the_extra(test):
    ready = INSTALLED and shutil.which("espeak-ng")
    reason = "needs the voice extra and espeak-ng"
    return pytest.mark.voice(pytest.mark.skipif(not ready, reason=reason)(test))


def spoken(words, container="wav", codec="pcm_s16le"):
    import av

    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", words]
    sound = subprocess.run(command, capture_output=True, check=True).stdout
    with av.open(io.BytesIO(sound)) as source, av.open(file := io.BytesIO(), "w", container) as out:
        stream = out.add_stream(codec, rate=48_000)
        for frame in [*source.decode(audio=0), None]:
            out.mux(stream.encode(frame))
    return file.getvalue()


@pytest.mark.skipif(INSTALLED, reason="the voice extra is installed")
async def test_without_the_extra_the_message_says_how_to_get_it():
    with pytest.raises(FileError, match="scripts/prepare voice"):
        await transcribe(b"OggS", TINY)


@needs_the_extra
@pytest.mark.parametrize(
    "form", [("ogg", "libopus"), ("ipod", "aac"), ("webm", "libopus"), ("wav", "pcm_s16le")]
)
async def test_a_voice_note_becomes_text(form):
    heard = await transcribe(spoken("Please send me the report tomorrow morning.", *form), "tiny")
    assert "tomorrow morning" in heard.lower()


@needs_the_extra
async def test_a_long_note_is_heard_to_its_end_by_a_model_in_a_folder():
    from huggingface_hub import snapshot_download

    needed = ["*.json", "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"]
    days = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
    middle = " ".join(
        f"On {day} we will go to the office and talk about the project." for day in days
    )
    note = spoken(f"Good morning. {middle} That is all for now. Thank you very much.")
    with wave.open(io.BytesIO(note)) as sound:
        assert sound.getnframes() / sound.getframerate() > 30
    heard = (await transcribe(note, snapshot_download(TINY, allow_patterns=needed))).lower()
    assert "good morning" in heard
    assert "very much" in heard


@needs_the_extra
async def test_what_cannot_be_transcribed_says_why(tmp_path):
    with pytest.raises(FileError, match="damaged"):
        await transcribe(b"not sound", TINY)
    with pytest.raises(FileError, match="silent"):
        await transcribe(spoken("..."), TINY)
    with pytest.raises(FileError, match="could not be loaded"):
        await transcribe(spoken("Hello there"), str(tmp_path))
