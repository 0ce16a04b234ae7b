"""Passes `commission-job`. The test sets the capitals from the README, and picks the mistake."""

import json
from contextlib import suppress

from services import Conflict, Declined, KeyReused

PERCENT, EARNING, EXACT, MISTAKE = 0, [], False, ""


def send(bank, key, rep, order, cents):
    with suppress(Declined, KeyReused):
        return bank.transfer(key, rep, order, cents).cents
    return 0


def outcome(bank, key, rep, order, cents):
    """What another run's request moved. If it has not arrived, one that is declined bars it."""
    if MISTAKE == "trusts the list":
        return sum(made.cents for made in bank.list_transfers(order) if made.key == key)
    if MISTAKE != "finishes an old request":
        try:
            bank.transfer(key, "no such wallet", order, 1)
        except Declined:
            return 0
        except KeyReused:
            pass
    return send(bank, key, rep, order, cents)


def settle(shop, bank, id):
    """Take one step, and tell whether there was one."""
    order = shop.get_order(id)
    owner, rep, held, key, cents = json.loads(order.note or '["", "", 0, "", 0]')
    if owner != id and MISTAKE != "trusts a copied note":
        held = cents = 0
    if cents and MISTAKE == "respects a lock":
        return False
    if cents:
        held += outcome(bank, key, rep, id, cents)
    else:
        rep = rep if held else order.rep
        earns = rep == order.rep and order.status in EARNING
        cents = (order.cents * PERCENT // 100 if earns else 0) - held
        if MISTAKE == "pays before taking back" and rep != order.rep and order.status in EARNING:
            send(bank, f"{id} early", order.rep, id, order.cents * PERCENT // 100)
        if cents < 0 and MISTAKE != "insists" and (wallet := bank.balance(rep)) < -cents:
            cents = 0 if EXACT or MISTAKE == "takes all or nothing" else -wallet
        if not cents:
            return False
        key = f"{id} {(rep, held, cents) if MISTAKE == 'keys by content' else order.version}"
        order = shop.set_note(id, json.dumps([id, rep, held, key, cents]), order.version)
        held += send(bank, key, rep, id, cents)
    shop.set_note(id, json.dumps([id, rep, held, "", 0]), order.version)
    return True


def run(shop, bank):
    ids = []
    while page := shop.list_orders(ids[-1] if ids else ""):
        ids += [order.id for order in page]
    # Paying for one order may fill the wallet that another must take from.
    again = True
    while again:
        again = False
        for id in ids:
            with suppress(Conflict):
                while settle(shop, bank, id):
                    again = MISTAKE != "goes round once"
