"""What is known of one version of a model, apart from the wording of its diagnostics. An edit gives a new one.

An `index` is that of a statement in `document.statements`. Whatever is costly is computed when it is first asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

from nnef_lsp._analysis.definitions.file_scope import Definitions
from nnef_lsp._analysis.definitions.fragments import Fragment
from nnef_lsp._analysis.diagnostics import Finding
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.outcomes import GraphState, Outcome
from nnef_lsp._analysis.outline import Outline
from nnef_lsp._analysis.settings import Settings
from nnef_lsp._analysis.static.call_types import types_of_nodes
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._analysis.static.types import INTEGER, type_of
from nnef_lsp._codes.symbols import CONDITIONAL_SHAPE
from nnef_lsp._container import Inventory
from nnef_lsp._dims import UNKNOWN, Condition, Facts, postponable, solve, symbols_of
from nnef_lsp._ops.dialect import Dialect
from nnef_lsp._ops.values import UNKNOWN_TENSOR, Tensor
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.tree import Node, Type

Derived = TypeVar("Derived")


class SizeRequirement(NamedTuple):
    """A condition that the sizes of the symbols have to meet for the graph to be valid."""

    condition: Condition
    statements: tuple[int, ...]
    """The statements that cause it, or that carry the assumption."""


class Inference:
    """The definitions, values, shapes and findings of a model: an `Analysis` without the wording of diagnostics."""

    is_provisional = False
    """Whether the prover's allowance ran out. Then findings and demands may be missing, but those here are true."""

    def __init__(
        self,
        document: Document,
        quant: Document | None,
        outline: Outline,
        definitions: Definitions,
        checks: FragmentChecks,
        graph: GraphState,
        findings: list[tuple[int, Finding]],
        quant_findings: list[tuple[int, Finding]],
    ) -> None:
        self.document = document
        self.quant = quant
        self.outline = outline
        self.definitions = definitions
        """Fragments, symbols and assumptions. `definitions.callee(name)` resolves the name in a call."""
        self.checks = checks
        self.graph = graph
        self.findings = findings
        self.quant_findings = quant_findings
        self._derived: dict[Hashable, Any] = {}

    def derived(self, key: Hashable, make: Callable[[], Derived]) -> Derived:
        """What `make` gives, kept for as long as this version of the model. Threads may both make it, and one wins."""
        found: Derived = self._derived[key] if key in self._derived else self._derived.setdefault(key, make())
        return found

    def derived_so_far(self, key: Hashable) -> Any:
        """What `derived` has kept under a key, or None."""
        return self._derived.get(key)

    @property
    def settings(self) -> Settings:
        return self.definitions.settings

    @property
    def dialect(self) -> Dialect:
        return self.definitions.dialect

    @property
    def inventory(self) -> Inventory | None:
        return self.definitions.files.inventory

    @property
    def body(self) -> range:
        """The statements of the graph."""
        return self.outline.graph.body if self.outline.graph else range(0)

    @property
    def inputs(self) -> dict[str, int]:
        """The `external` tensors, and the statement of each."""
        return {name: index for index in self.graph.inputs() for name in self.assigned(index)}

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.definitions.outputs

    def outcome(self, index: int) -> Outcome:
        """All that is known of one statement of the graph: its values, multiply-adds, variables and demands."""
        return self.graph.outcome(index)

    def assigned(self, index: int) -> dict[str, Tensor]:
        """The tensors that one statement of the graph assigns."""
        statement = self.document.statements[index]
        order = self.graph.orders[index - self.graph.first]
        return {statement.slots[slot]: self.graph.shown(order, at) for at, slot in enumerate(statement.form.targets)}

    def definition(self, name: str, reader: int | None = None) -> int | None:
        """The statement that gives `name` the value that `reader` sees. Without a reader, its final value."""
        return self.graph.definition(name, reader)

    def assignments(self, name: str) -> list[int]:
        """Every statement of the graph that assigns a name."""
        return self.graph.assignments(name)

    def tensor(self, name: str, reader: int | None = None) -> Tensor | None:
        found = self.graph.find(name, reader)
        return None if found is None else self.graph.shown(*found)

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        """Each name that the graph's body assigns, in order, with its tensor."""
        return ((name, self.tensor(name) or UNKNOWN_TENSOR) for name in self.graph.names())

    def expression_types(self, index: int, fragment: Fragment | None = None) -> dict[Node, Type]:
        """The standard's type for each expression of a statement, which is in `fragment` or else in the graph."""
        statement = self.document.statements[index]
        with deep_recursion():
            if fragment:
                names = self.checks.of(fragment).types
            else:
                # In a valid standard graph, a name that is no tensor is a size parameter of the header.
                tensors = {name: self.tensor(name, index) for name in statement.read_names}
                names = {name: INTEGER if tensor is None else type_of(tensor) for name, tensor in tensors.items()}
            return types_of_nodes(self.definitions, statement, names, fragment)

    @property
    def symbols(self) -> tuple[str, ...]:
        """The symbols that are still free, in the order of their first use."""
        return tuple(name for name in self.graph.symbols if name not in self.settings.sizes)

    @property
    def all_symbols(self) -> tuple[str, ...]:
        """The free symbols, those that the settings bind, and those that only assumptions name."""
        return tuple(dict.fromkeys((*self.graph.symbols, *self.definitions.assumed_symbols)))

    @property
    def samples(self) -> dict[str, int]:
        """The sample sizes: the values that the extents written in the inputs give the symbols."""
        return self.graph.samples

    @property
    def facts(self) -> Facts:
        """What the file assumes about its symbols, without what the graph demands."""
        return self.definitions.facts

    @property
    def accepted(self) -> Facts:
        """The assumptions and all that the graph demands: exactly the valid sizes."""
        return self.graph.judgement.stages[-1][1]

    @property
    def may_need_more(self) -> bool:
        """Whether an error leaves shapes unknown, so that the graph may demand more than `requires` says."""
        errors = (each for _, each in self.findings if each.level == "error" and each.code is not CONDITIONAL_SHAPE)
        if self.graph.judgement.sees_past_errors or not any(errors):
            return False
        values = (value for outcome in self.graph.outcomes.values() for value in outcome.values)
        return any(not isinstance(each, Tensor) or each.shape is None or UNKNOWN in each.shape for each in values)

    @property
    def requires(self) -> list[SizeRequirement]:
        """The conditions that valid sizes meet, assumptions included, in the form that people would write.

        While the prover has not finished, there is one condition, which is unknown.
        """
        if not self.is_provisional:
            with postponable():
                return self.derived(SizeRequirement, self._requirements)
        return [SizeRequirement(UNKNOWN, ())]

    def _requirements(self) -> list[SizeRequirement]:
        statements = self.document.statements
        assumed = [(fact.condition, statements.index(fact.place.statement)) for fact in self.definitions.assumptions]
        causes = [*assumed, *self.graph.demanded()]
        lines: dict[Condition, set[int]] = {}
        for condition, index in causes:
            lines.setdefault(condition, set()).add(index)
        conditions = list(lines)
        helpers = set(self.definitions.assumed_symbols).difference(self.graph.symbols)
        keep = {name for condition in conditions for name in symbols_of(condition)} - helpers
        requirements = []
        for found in solve(conditions, Facts(self.dialect.least_size), keep):
            indices = {index for source in found.sources for index in lines[conditions[source]]}
            requirements.append(SizeRequirement(found.condition, tuple(sorted(indices))))
        return requirements
