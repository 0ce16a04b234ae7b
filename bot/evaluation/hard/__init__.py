"""The hard tasks. In each, the obvious approach gives a plausible result that is wrong."""

from collections.abc import Collection, Mapping

from bot.evaluation.case import MakeCase
from bot.evaluation.hard import (
    apis,
    chat,
    commissions,
    database,
    dials,
    handbook,
    letters,
    mail,
    photos,
    records,
    rules,
    search,
    sites,
    tariff,
    threads,
)
from bot.evaluation.tasks import named
from bot.evaluation.team.jobs import MakeScenario

GROUPS: Mapping[str, Mapping[str, MakeCase]] = {
    "hard-records": named(*records.TASKS, database.merge_customers),
    "hard-rules": named(*rules.TASKS, handbook.hotel_claims, mail.agreed_prices),
    "hard-sites": named(*sites.TASKS),
    "hard-apis": named(*apis.TASKS),
    "hard-search": named(*search.TASKS),
    "hard-inference": named(tariff.freight_tariff, dials.meter_photos),
    "hard-photos": named(*photos.TASKS),
    "hard-code": named(commissions.commission_job),
    "hard-long": named(letters.letter_queue),
    "hard-threads": named(threads.desk_swaps),
}
IN_CHAT: Mapping[str, MakeScenario] = {
    "approved-refunds": chat.approved_refunds,
    "ticket-webhook": chat.ticket_webhook,
}
NAMES: Mapping[str, Collection[str]] = {**GROUPS, "hard-chat": IN_CHAT}
