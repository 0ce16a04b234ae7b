"""The types and errors of the shop's and the bank's clients, and in-memory stand-ins for them."""

from dataclasses import dataclass, field, replace


class Timeout(Exception): ...


class Conflict(Exception): ...


class Declined(Exception): ...


class KeyReused(Exception): ...


@dataclass(frozen=True)
class Order:
    id: str
    rep: str
    cents: int
    status: str
    note: str = ""
    version: int = 1


@dataclass(frozen=True)
class Transfer:
    key: str
    rep: str
    order: str
    cents: int


@dataclass
class Shop:
    orders: dict[str, Order]

    def get_order(self, id: str) -> Order:
        return self.orders[id]

    def list_orders(self, after: str = "") -> list[Order]:
        return [self.orders[id] for id in sorted(self.orders) if id > after][:2]

    def set_note(self, id: str, note: str, version: int) -> Order:
        if version != self.orders[id].version:
            raise Conflict(id)
        self.orders[id] = replace(self.orders[id], note=str(note), version=version + 1)
        return self.orders[id]


@dataclass
class Bank:
    wallets: dict[str, int]
    made: list[Transfer] = field(default_factory=list)
    requests: dict[str, Transfer] = field(default_factory=dict)

    def transfer(self, key: str, rep: str, order: str, cents: int) -> Transfer:
        if not isinstance(cents, int) or not cents:
            raise ValueError("cents must be an integer other than 0")
        request = Transfer(key, rep, order, cents)
        if key not in self.requests and rep in self.wallets and self.wallets[rep] + cents >= 0:
            self.wallets[rep] += cents
            self.made.append(request)
        if self.requests.setdefault(key, request) != request:
            raise KeyReused(key)
        if request not in self.made:
            raise Declined(key)
        return request

    def list_transfers(self, order: str) -> list[Transfer]:
        return [transfer for transfer in self.made if transfer.order == order]

    def balance(self, rep: str) -> int:
        return self.wallets[rep]
