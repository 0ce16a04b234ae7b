"""Voice notes as text, transcribed on this machine by the optional `voice` extra."""

import os
import re
from importlib.util import find_spec

from core.files import child
from core.files.errors import FileError

DEFAULT_MODEL = "Xenova/whisper-base"


async def transcribe(data: bytes, model: str) -> str:
    """`model` is a Whisper model in ONNX form: its name on the Hugging Face hub, or a folder."""
    if not (find_spec("onnx_asr") and find_spec("av")):
        raise FileError(
            "Voice notes are not switched on, so please type the message. To switch them on, an "
            "owner installs Worktop again with its voice extra: scripts/prepare voice."
        )
    if os.path.isdir(folder := os.path.expanduser(model)):
        model = os.path.abspath(folder)
    elif size := re.fullmatch(r"(?:openai/whisper-)?(tiny|base|small|medium)", model):
        # OpenAI publishes no ONNX files. These are exports of the same weights.
        model = f"Xenova/whisper-{size[1]}"
    return (await child.run("speech", data, model)).decode()
