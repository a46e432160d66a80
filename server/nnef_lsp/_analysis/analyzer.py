"""Analyses a model: once, or again and again as it is edited."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from typing import NamedTuple

from nnef_lsp._analysis.analysis import Analysis, TargetCheck, TargetMemory
from nnef_lsp._analysis.definitions.dialect_choice import choose_dialect
from nnef_lsp._analysis.definitions.file_scope import Definitions, Files
from nnef_lsp._analysis.definitions.fragments import Fragment, called_by
from nnef_lsp._analysis.definitions.quant_types import quantised_type
from nnef_lsp._analysis.diagnostics import Finding, Placed
from nnef_lsp._analysis.evaluate.evaluator import Evaluator
from nnef_lsp._analysis.evaluate.statement_outcomes import StatementEvaluator
from nnef_lsp._analysis.evaluate.tensor_file_checks import check_container
from nnef_lsp._analysis.graph import document_checks, tract_checks
from nnef_lsp._analysis.graph.graph_checks import GraphChecks
from nnef_lsp._analysis.graph.incremental import IncrementalGraph
from nnef_lsp._analysis.graph.quant_checks import check_entry
from nnef_lsp._analysis.graph.undetermined_symbols import undetermined_symbols
from nnef_lsp._analysis.limits import deep_recursion
from nnef_lsp._analysis.outcomes import GraphState
from nnef_lsp._analysis.outline import Outline, outline_of
from nnef_lsp._analysis.reanalysis import second_opinions
from nnef_lsp._analysis.settings import Settings
from nnef_lsp._analysis.sizes.proofs import prove
from nnef_lsp._analysis.sizes.provisional import certain_findings
from nnef_lsp._analysis.static.fragment_checks import FragmentChecks
from nnef_lsp._analysis.submodels import Submodels
from nnef_lsp._codes.language import INVALID_QUANTIZATION
from nnef_lsp._container import Inventory, ModelFiles
from nnef_lsp._dims import postponements
from nnef_lsp._ops.dialect import TRACT, Dialect
from nnef_lsp._ops.element_types import ElementType
from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.quant import quantised_name
from nnef_lsp._syntax.statement import Statement

_DEFAULT_SETTINGS = Settings()
_NO_FILES = Files()
_DEEPEST_SUBMODELS = 4


class _QuantNames(NamedTuple):
    """The tensors that one version of `graph.quant` names."""

    document: Document | None
    by_statement: list[str | None]
    distinct: frozenset[str]
    types: Mapping[str, ElementType | None]
    """By name, the type that tract gives the tensor. None if tract does not read the entry."""


def _names_in_quant(quant: Document | None) -> _QuantNames:
    names = [quantised_name(statement) for statement in quant.statements] if quant else []
    entries = zip(names, quant.statements if quant else [], strict=True)
    types = {name: quantised_type(statement) for name, statement in entries if name}
    return _QuantNames(quant, names, frozenset(types), types)


class Analyzer:
    """Analyses one version of a document after another, and reuses what still holds. It is not thread-safe."""

    def __init__(
        self,
        target_check: TargetCheck | None = None,
        *,
        is_second_opinion: bool = False,
        dialect: Dialect | None = None,
    ) -> None:
        """Without a `target_check`, the settings must name no target.

        An analyzer that gives a second opinion, as `reanalysis` asks for, does not ask for further ones itself.
        A `dialect` overrides that of the settings and of the text.
        """
        self._target_check = target_check
        self._target_memory = TargetMemory()
        self._is_second_opinion = is_second_opinion
        self._dialect = dialect
        self._definitions: Definitions | None = None
        self._graph: IncrementalGraph | None = None
        self._proofs: dict[Fragment, list[Placed]] = {}
        self._entries: dict[tuple[Statement, object], tuple[Finding, ...]] = {}
        self._quant_names = _names_in_quant(None)
        self._others: dict[str, Analyzer] = {}

    def fork(self) -> Analyzer:
        """An independent copy, for trying an edit."""
        other = copy(self)
        other._graph = self._graph and self._graph.fork()
        other._target_memory = copy(self._target_memory)
        other._others = {name: each.fork() for name, each in self._others.items()}
        return other

    def analyse(
        self,
        document: Document,
        settings: Settings = _DEFAULT_SETTINGS,
        quant: Document | None = None,
        files: Files = _NO_FILES,
    ) -> Analysis:
        """Within an `Allowance`, the analysis may be provisional. Analysing the text again takes up what is left."""
        try:
            with deep_recursion():
                return self._analyse(document, settings, quant, files)
        except BaseException:
            # The graph may be half updated, so the next analysis starts afresh.
            self._definitions = self._graph = None
            raise

    def _analyse(self, document: Document, settings: Settings, quant: Document | None, files: Files) -> Analysis:
        if quant is not self._quant_names.document:
            self._quant_names = _names_in_quant(quant)
        outline = outline_of(document)
        dialect = self._dialect or choose_dialect(settings.dialect, document, outline)
        quantised = self._quant_names.types
        if not dialect.quant_decides_types:
            # Only the checks of tensor files ask, and only for names, so most edits of `graph.quant` change nothing.
            quantised = dict.fromkeys(quantised if files.inventory and files.inventory.has_tensors else ())
        postponed = postponements()
        definitions = Definitions(document, outline, dialect, settings, files, quantised, self._definitions)
        are_assumptions_checked = postponements() == postponed
        body = outline.graph.body if outline.graph else range(0)
        postponed_before_body = postponements()
        graph = self._update(definitions, document.statements[body.start : body.stop])
        are_shapes_final = postponements() == postponed_before_body
        if not are_shapes_final:
            # The shapes rest on a provisional analysis of a nested model, so no outcome may be kept.
            self._graph = None
        state = graph.snapshot(body.start, definitions)
        findings = self._file_findings(document, outline, definitions, graph, state, quant)
        if outline.graph:
            header, is_closed = document.statements[outline.graph.header], outline.graph.close is not None
            findings += GraphChecks(graph, state, definitions, header, is_closed).findings()
        entries = self._quant_findings(quant, graph, state) if quant and outline.graph else []
        checks = graph.reader.evaluator.checks
        if not (are_assumptions_checked and are_shapes_final):
            # The assumptions may contradict one another, and a nested model's shapes may yet become unknown.
            findings, entries = certain_findings(findings, -1), certain_findings(entries, -1)
        elif graph.first_unjudged is not None:
            findings = certain_findings(findings, state.index_of(graph.first_unjudged))
            entries = certain_findings(entries, -1)
        analysis = Analysis(document, quant, outline, definitions, checks, state, findings, entries)
        analysis.is_provisional = postponements() != postponed
        if self._is_second_opinion:
            return analysis

        opinions = [analysis]

        def ask(purpose: str, changed: Settings, dialect: Dialect | None = None) -> Analysis:
            other = self._others.setdefault(purpose, Analyzer(is_second_opinion=True, dialect=dialect))
            opinions.append(other.analyse(document, changed, quant, files))
            return opinions[-1]

        # A second opinion draws conclusions from findings that are absent, so it needs finished analyses.
        if not analysis.is_provisional:
            concluded = second_opinions(analysis, ask)
            if not any(each.is_provisional for each in opinions):
                findings, state = concluded
        final = Analysis(document, quant, outline, definitions, checks, state, findings, entries)
        final.is_provisional = postponements() != postponed
        final.target_check, final.target_memory = self._target_check, self._target_memory
        return final

    def _update(self, definitions: Definitions, body: list[Statement]) -> IncrementalGraph:
        """Brings the graph up to date. It starts afresh only if the definitions change what any statement means."""
        earlier, graph = self._definitions, self._graph
        self._definitions = definitions
        if earlier is None or graph is None or not definitions.agrees_with(earlier):
            self._proofs, self._entries = {}, {}
            self._graph = IncrementalGraph(
                StatementEvaluator(Evaluator(definitions, FragmentChecks(definitions, {}))), body
            )
            return self._graph
        if definitions.assumptions != earlier.assumptions:
            graph.forget_judgement()
        if definitions.written == earlier.written:
            graph.update(body)
            return graph
        changed = definitions.changed_fragments(earlier)
        kept = {fragment for name, fragment in definitions.fragments.items() if name not in changed}
        reports = {
            fragment: report for fragment, report in graph.reader.evaluator.checks.reports.items() if fragment in kept
        }
        self._proofs = {fragment: proof for fragment, proof in self._proofs.items() if fragment in kept}
        self._entries = {}
        graph.reader = StatementEvaluator(Evaluator(definitions, FragmentChecks(definitions, reports)))

        def is_stale(statement: Statement) -> bool:
            # A call of an unknown name is checked again too, since a new fragment may be the one to suggest for it.
            return not changed.isdisjoint(called_by(statement)) or not all(
                map(definitions.callee, statement.form.calls)
            )

        graph.update(body, is_stale)
        return graph

    def _file_findings(
        self,
        document: Document,
        outline: Outline,
        definitions: Definitions,
        graph: IncrementalGraph,
        state: GraphState,
        quant: Document | None,
    ) -> list[tuple[int, Finding]]:
        statements = document.statements
        if document.refusal:
            return []
        findings = [*outline.findings, *document_checks.document_faults(statements, outline)]
        for index in document.census.commented:
            findings += document_checks.comment_faults(index, statements[index])
        if definitions.files.inventory and outline.graph:
            name = getattr(statements[outline.graph.header].form.tree, "name", None)
            faults = check_container(definitions.files.inventory)
            findings += [(outline.graph.header, fault.finding(name)) for fault in faults]
        placed = [*definitions.problems, *document_checks.unused_assertions(definitions, state.symbols)]
        called: set[str] = set()
        if definitions.written:
            called = document_checks.called_fragments(
                definitions, (*graph.statements, *(quant.statements if quant else ()))
            )
            placed += document_checks.fragment_faults(definitions, called)
            placed += self._fragment_findings(definitions, graph.reader.evaluator.checks, called)
        if definitions.dialect.has_symbols_in_code and definitions.symbols and outline.graph:
            placed += undetermined_symbols(definitions, graph, state, called)
        if not definitions.dialect.has_whole_standard:
            findings += tract_checks.text_refusals(document, outline, definitions.dialect, called)
            if outline.graph:
                findings += [(0, each) for each in tract_checks.file_refusals(definitions, graph.labelled)]
                findings += tract_checks.casts_without_type(document, outline.graph.body, definitions)
        if placed:
            index_of = {statement: index for index, statement in enumerate(statements[: state.first or None])}
            findings += [
                (index_of.get(each.statement) or statements.index(each.statement), each.finding) for each in placed
            ]
        return findings

    def _fragment_findings(self, definitions: Definitions, checks: FragmentChecks, called: set[str]) -> list[Placed]:
        found: list[Placed] = []
        known, self._proofs = self._proofs, {}
        for fragment in definitions.written:
            postponed = postponements()
            proof = known[fragment] if fragment in known else prove(fragment, checks)[0]
            if postponements() == postponed:
                self._proofs[fragment] = proof
            findings = checks.of(fragment).findings
            is_called = fragment.name in called and definitions.fragments[fragment.name] is fragment
            if not definitions.dialect.checks_statically and not is_called:
                # tract never looks at a body that nothing calls, so its errors do not keep the model from loading.
                findings = tuple(map(_as_warning, findings))
            found += (*findings, *self._proofs.get(fragment, ()))
        return found

    def _quant_findings(self, quant: Document, graph: IncrementalGraph, state: GraphState) -> list[tuple[int, Finding]]:
        findings: list[tuple[int, Finding]] = []
        earlier, self._entries = self._entries, {}
        seen: set[str] = set()
        for index, (statement, name) in enumerate(zip(quant.statements, self._quant_names.by_statement, strict=True)):
            if name is None:
                continue
            value = state.value(name)
            is_label = value is None and not graph.labelled.keys().isdisjoint((name, name.lower()))
            key = (statement, is_label or value)
            found = earlier.get(key)
            if found is None:
                found = check_entry(graph.reader.evaluator, statement, value, is_label)
            self._entries[key] = found
            if name in seen:
                message = "`{0}` has an entry already"
                found = (*found, Finding(INVALID_QUANTIZATION, message, subjects=(name,), severity="warning"))
            seen.add(name)
            if found:
                findings += [(index, each) for each in found]
        return findings


def _as_warning(placed: Placed) -> Placed:
    finding = placed.finding
    severity = "warning" if finding.level == "error" else finding.severity
    return placed._replace(finding=finding._replace(severity=severity, refused_by=()))


def analyse_text(
    text: str,
    settings: Settings = _DEFAULT_SETTINGS,
    quant: str | None = None,
    files: Files = _NO_FILES,
    target_check: TargetCheck | None = None,
) -> Analysis:
    entries = None if quant is None else Document.parse(quant, quant=True)
    return Analyzer(target_check).analyse(Document.parse(text), settings, entries, files)


def reanalyse(analysis: Analysis, settings: Settings) -> Analysis:
    return Analyzer(analysis.target_check).analyse(
        analysis.document, settings, analysis.quant, analysis.definitions.files
    )


def analyse_model(
    model: ModelFiles,
    settings: Settings = _DEFAULT_SETTINGS,
    progress: Callable[[int, int], None] | None = None,
    depth: int = 0,
    target_check: TargetCheck | None = None,
) -> Analysis:
    document = Document.parse(model.graph_text())
    files = files_of(model, document, progress, depth=depth)
    quant = model.quant_text()
    entries = None if quant is None else Document.parse(quant, quant=True)
    return Analyzer(target_check).analyse(document, settings, entries, files)


def files_of(
    model: ModelFiles,
    document: Document,
    progress: Callable[[int, int], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
    depth: int = 0,
) -> Files:
    """Scans what lies beside a graph: its tensor files, its libraries and its nested models."""
    inventory = model.scan(progress, cancelled)
    libraries = model.libraries() if outline_of(document).is_library else {}
    return Files(inventory, libraries, submodels_of(inventory, depth + 1) if depth < _DEEPEST_SUBMODELS else None)


def submodels_of(inventory: Inventory, depth: int = 1) -> Submodels:
    def analyse(model: ModelFiles) -> Analysis:
        return analyse_model(model, Settings(dialect=TRACT.name), depth=depth)

    return Submodels(inventory, analyse)
