"""A contract for import-linter, whose own look for circles only between folders."""

from graphlib import CycleError, TopologicalSorter

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, output


class NoCircles(Contract):
    """No file imports itself by way of others. Late and type-only imports count.

    So does the `__init__.py` of another folder, which runs before any file in it.
    """

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        imports = {
            name: {
                loaded
                for imported in graph.find_modules_directly_imported_by(name)
                for loaded in {imported} | (_packages(imported) - _packages(name) - {name})
            }
            for name in graph.modules
        }
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check: ContractCheck) -> None:
        output.print_error(" -> ".join(check.metadata["circle"]))


def _packages(module: str) -> set[str]:
    return {module[:at] for at, character in enumerate(module) if character == "."}
