"""Tasks whose facts are only in photos, and take patient looking."""

from bot.evaluation.hard.photos.cables import patch_panels
from bot.evaluation.hard.photos.seals import seal_count
from bot.evaluation.hard.photos.tallies import tally_sheets

TASKS = patch_panels, seal_count, tally_sheets
