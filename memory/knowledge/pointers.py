"""The few SOPs that really match a request."""

from memory.database import Database
from memory.knowledge.catalogue import Catalogue
from memory.knowledge.procedure import Sop
from memory.recall.words import any_of, keywords
from memory.scope import Scope


def pointers(db: Database, scope: Scope, person: str, request: str) -> list[Sop]:
    """At most three active SOPs, the best first."""
    catalogue, wanted = Catalogue(db), keywords(request)[:64]
    found = [
        sop
        for sop in catalogue.matching(scope, person, any_of(wanted), 20)
        if sop.active and len(set(wanted) & set(keywords(f"{sop.name} {sop.description}"))) > 1
    ]
    return [catalogue.load(sop) for sop in found[:3]]
