"""The commands about a conversation and what it costs, and `agent chat`."""

from pathlib import Path

from bot.commands import Command
from bot.features import Feature
from bot.features.chat import conversation, handover, usage
from bot.features.chat.hint import SyntaxHint
from bot.features.chat.overview import waiting_questions
from bot.features.chat.posts.command import posts
from bot.features.chat.posts.sending import Poster
from bot.features.chat.subcommand import chat

FEATURE = Feature(
    commands=[
        Command("new", conversation.new, "Start a fresh conversation"),
        Command("stop", conversation.stop, "Stop the task", aliases=("cancel",)),
        Command("status", conversation.status, "Show what is running or waiting"),
        Command("hand", handover.hand, "Let a colleague answer the question that waits for you"),
        Command("posts", posts, "List, send and cancel the posts that wait for your yes"),
        Command("usage", usage.usage, "Show tokens and cost"),
    ],
    subcommands={"chat": chat},
    guides=Path(__file__).with_name("guides"),
    hooks=[Poster, SyntaxHint],
    overview=waiting_questions,
)
