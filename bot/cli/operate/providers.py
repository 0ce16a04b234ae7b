"""The providers that set-up offers, and the questions for each."""

from collections.abc import Mapping
from dataclasses import dataclass

import click

from bot.cli.operate.questions import ask
from bot.config import Settings
from core.model.names import split_name

_KEY, _MODEL = "ANTHROPIC_API_KEY", "WORKTOP_MODEL"
_DEFAULT_MODEL = Settings.model_fields["model"].default


@dataclass(frozen=True)
class Choice:
    title: str
    prefix: str
    example: str
    """A model's name there."""
    needs: tuple[str, ...] = ()
    may_have: tuple[str, ...] = ()
    address: tuple[str, ...] = ()
    """The variables that say which server it is. Any that is not asked for is cleared."""


_ANTHROPIC, _OPENAI = ("ANTHROPIC_BASE_URL",), ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT")
CHOICES = {
    "1": Choice("Anthropic", "", _DEFAULT_MODEL, (_KEY,), address=_ANTHROPIC),
    "2": Choice("OpenAI", "openai-responses", "gpt-5", ("OPENAI_API_KEY",), address=_OPENAI),
    "3": Choice(
        "A server of OpenAI's API: Azure, Gemini, OpenRouter, vLLM, Ollama, llama.cpp",
        "openai",
        "qwen3:8b",
        ("OPENAI_BASE_URL",),
        ("OPENAI_API_KEY",),
        _OPENAI,
    ),
    "4": Choice(
        "A gateway of the Messages API", "", _DEFAULT_MODEL, _ANTHROPIC, (_KEY,), _ANTHROPIC
    ),
    "5": Choice(
        "Amazon Bedrock",
        "bedrock",
        f"global.anthropic.{_DEFAULT_MODEL}",
        ("AWS_REGION",),
        ("AWS_BEARER_TOKEN_BEDROCK",),
    ),
    "6": Choice(
        "Google Vertex AI",
        "vertex",
        _DEFAULT_MODEL,
        may_have=(
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "CLOUD_ML_REGION",
            "GOOGLE_APPLICATION_CREDENTIALS",
        ),
    ),
}
MENU = "\n".join(f"   {number}) {choice.title}" for number, choice in CHOICES.items())


def ask_for_model(present: Mapping[str, str], *, keeps: bool) -> dict[str, str] | None:
    """The variables to try, or None to skip. The first answer may be an Anthropic key itself."""
    enter = f"keeps {present.get(_MODEL) or _DEFAULT_MODEL}" if keeps else "skips"
    while answer := ask(f"A provider's number, or {_KEY} (Enter {enter})"):
        if choice := CHOICES.get(answer.rstrip(".)")):
            click.echo(choice.title)
            return _answers(choice, present)
        others = answer.startswith(("sk-proj-", "sk-svcacct-", "sk-or-", "AIza", "ABSK"))
        if answer.rstrip(".)").isdecimal() and len(answer) < 4:
            click.echo(f"Type a number from 1 to {len(CHOICES)}.")
        elif others and not present.get("ANTHROPIC_BASE_URL"):
            click.echo("That is another provider's key, so it was not sent. Type its number first.")
        else:
            elsewhere = split_name(present.get(_MODEL, ""))[0]
            return {_KEY: answer} | ({_MODEL: _DEFAULT_MODEL} if elsewhere else {})
    return {} if keeps else None


def _answers(choice: Choice, present: Mapping[str, str]) -> dict[str, str]:
    typed = {name: "" for name in choice.address if name not in choice.needs and present.get(name)}
    for name in (*choice.needs, *choice.may_have):
        secret = "_KEY" in name or "_TOKEN" in name
        # One server's key is never tried on another.
        moved = any(typed[each] != present.get(each) for each in choice.address if each in typed)
        old = "" if secret and moved else present.get(name, "")
        typed[name] = _value(name, old, hidden=secret, needed=name in choice.needs)
    if not choice.prefix and moved:
        typed |= {"ANTHROPIC_AUTH_TOKEN": "", "ANTHROPIC_CUSTOM_HEADERS": ""}
    elif moved:
        typed |= {"OPENAI_CUSTOM_HEADERS": ""}
    prefix, old = split_name(present.get(_MODEL) or _DEFAULT_MODEL)
    question = f"The model, such as {choice.example}"
    name = _value(question, old if prefix == choice.prefix else "", hidden=False, needed=True)
    if choice.prefix and not split_name(name)[0]:
        name = f"{choice.prefix}:{name}"
    typed[_MODEL] = name
    usual = {_MODEL: _DEFAULT_MODEL}
    return {k: v for k, v in typed.items() if v != (present.get(k) or usual.get(k, ""))}


def _value(question: str, old: str, *, hidden: bool, needed: bool) -> str:
    hint = " (Enter keeps it)" if old else "" if needed else " (Enter for none)"
    while not (answer := ask(question + hint, hidden=hidden) or old) and needed:
        click.echo("This one is needed.")
    return answer
