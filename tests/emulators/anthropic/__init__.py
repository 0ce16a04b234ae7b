"""A strict Messages API on loopback, played by a script. It proves machinery, never task success.

async with AnthropicEmulator([call("code_run", script="print(2)"), say("It is 2.")]) as api:
    api.faults.append(overloaded())
    ...  # point a client at api.url, with api.key
    assert not api.refusals
"""

from .faults import (
    Fault,
    bad_key,
    circling,
    cut,
    delay,
    early_end,
    error,
    forbidden,
    hang,
    loading,
    low_credit,
    no_model,
    no_template,
    no_vision,
    overflow,
    overloaded,
    payment_required,
    rate_limited,
    raw,
    server_error,
    small_window,
    spend_limit,
    stream_error,
    too_large,
    unparsed_call,
)
from .rules import problems
from .server import AnthropicEmulator
from .turns import Turn, call, cut_call, say, think

__all__ = [
    "AnthropicEmulator",
    "Fault",
    "Turn",
    "bad_key",
    "call",
    "circling",
    "cut",
    "cut_call",
    "delay",
    "early_end",
    "error",
    "forbidden",
    "hang",
    "loading",
    "low_credit",
    "no_model",
    "no_template",
    "no_vision",
    "overflow",
    "overloaded",
    "payment_required",
    "problems",
    "rate_limited",
    "raw",
    "say",
    "server_error",
    "small_window",
    "spend_limit",
    "stream_error",
    "think",
    "too_large",
    "unparsed_call",
]
