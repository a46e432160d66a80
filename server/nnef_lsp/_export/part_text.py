"""The `graph.nnef` and `graph.quant` of a part of a model. What the part keeps stays as its author wrote it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from nnef_lsp._analysis import Analysis, called_by
from nnef_lsp._dims import Dim, Poly, evaluate, show, show_shape, symbol, symbols_of
from nnef_lsp._export.names import Names
from nnef_lsp._export.relabelling import Relabelling, with_slots
from nnef_lsp._export.text import as_remark, is_about_symbols, locals_of, symbol_replacements, with_code
from nnef_lsp._ir.cutting import Assigned, Cut, CutError, Cutter, names_of
from nnef_lsp._ir.formulas import UnwritableError, formula_text
from nnef_lsp._ir.graph import Step, TensorRef
from nnef_lsp._ops.element_types import F32, KIND_TYPES, ElementType
from nnef_lsp._syntax.comments import Assume, ShapeComment, directives
from nnef_lsp._syntax.formula_parser import names_in
from nnef_lsp._syntax.literals import quote, spell_name
from nnef_lsp._syntax.quant import quantised_name
from nnef_lsp._syntax.statement import Statement
from nnef_lsp._syntax.tree import Extension

_CORE_REGISTRY = "tract_core"
_INDENT = "    "


class PartText:
    """The text of one cut. A symbol that has a size in the settings becomes that number. It raises `CutError`."""

    def __init__(self, analysis: Analysis, cutter: Cutter, cut: Cut, relabelling: Relabelling) -> None:
        self._analysis, self._tensors, self._cut, self._relabelling = analysis, cutter.tensors, cut, relabelling
        self._statements = analysis.document.statements
        self._inputs = [cutter.tensors[each] for each in cut.inputs]
        self._sizes: Mapping[str, Dim] = analysis.settings.sizes
        self._names = Names(analysis.dialect, analysis.graph.names())
        self.steps = cutter.steps_of(cut.statements)
        self._declarations = {
            step.statement: step
            for step in self.steps
            if (step.traits.is_input or step.traits.is_variable) and step.results[0].identifier and not step.within
        }
        declared = (*self._inputs, *(step.results[0] for step in self._declarations.values()))
        self._symbols = {name for tensor in declared for name in _symbols_in(tensor.inferred.shape or ())}
        """The symbols in the shapes of the part's inputs and variables."""
        self.outputs = {end: self._output_name(end) for end in cut.ends}
        """What the part calls each of its ends."""
        for name, count in Counter(names_of(cut.inputs)).items():
            if count > 1:
                raise CutError(f"`{name}` is assigned more than once, and the part would have two inputs of that name")
        assigned = (
            Assigned(index, name) for index in cut.statements for name in self._statements[index].assigned_names
        )
        last = {each.name: each for each in sorted([*assigned, *cut.starts])}
        if hidden := [end.name for end in cut.ends if last[end.name] != end]:
            raise CutError(f"the part assigns `{hidden[0]}` again, so the earlier tensor cannot be one of its outputs")

    def graph(self) -> str:
        outline = self._analysis.outline
        assert outline.graph is not None, "a cut is made of a graph"
        opening = "".join(self._opening()).rstrip("\n") + "\n"
        fragments = "".join(self._fragments())
        body = "".join(_as_line(text) for text in self._body())
        text = f"{opening}{fragments}\n{self._header(outline.graph.name)}\n{{\n{body}}}\n"
        return text.replace("\r\n", "\n").lstrip("\n")

    def quant(self) -> str | None:
        """The entries for the part's tensors, if there are any."""
        return "".join(_as_line(entry.text) for entry in self._quant_entries()) or None

    def _quant_entries(self) -> list[Statement]:
        names = {name for index in self._cut.statements for name in self._statements[index].assigned_names}
        names.update(names_of(self._cut.starts))
        entries = self._analysis.quant.statements if self._analysis.quant else ()
        return [entry for entry in entries if quantised_name(entry) in names]

    def _opening(self) -> Iterator[str]:
        outline, definitions = self._analysis.outline, self._analysis.definitions
        version = outline.version
        yield _as_line("version 1.0;" if version is None else self._with_remarks(self._statements[version]))
        for statement in (self._statements[index] for index in outline.extensions):
            root = statement.form.tree
            if not (isinstance(root, Extension) and is_about_symbols(statement, root, self._sizes)):
                yield _as_line(self._with_remarks(statement))
        # The line also marks the dialect, where only a statement that is left out did so.
        needs_core = not definitions.registries or any(map(self._needs_exact_type, self._inputs))
        if self._analysis.dialect.has_registries and needs_core and _CORE_REGISTRY not in definitions.registries:
            yield f"extension tract_registry {_CORE_REGISTRY};\n"

    def _fragments(self) -> Iterator[str]:
        callers = (*(self._statements[index] for index in self._cut.statements), *self._quant_entries())
        needed = self._analysis.definitions.reached_from(name for each in callers for name in called_by(each))
        for block in self._analysis.outline.fragments:
            if block.name in needed:
                own_names = locals_of(self._analysis, block.name)
                statements = self._statements[block.header : block.last + 1]
                yield _as_line("".join(self._replaced(each, each.text, own_names, None) for each in statements))

    def _header(self, name: str) -> str:
        inputs = [spell_name(each.name) for each in self._cut.inputs]
        inputs += [f"{spell_name(size)}: extent" for size in self._size_parameters()]
        outputs = map(spell_name, self.outputs.values())
        return f"graph {spell_name(name)}( {', '.join(inputs)} ) -> ( {', '.join(outputs)} )"

    def _size_parameters(self) -> list[str]:
        """The sizes in the graph's header that the part still reads."""
        read = self._symbols.union(*(self._statements[index].read_names for index in self._cut.statements))
        return [name for name in self._analysis.definitions.parameters if name in read and name not in self._sizes]

    def _output_name(self, end: Assigned) -> str:
        """The standard lets no input be an output, so such an output is a copy."""
        is_copied = end in self._cut.inputs and self._analysis.dialect.checks_statically
        return self._names.beside(end.name) if is_copied else end.name

    def _body(self) -> Iterator[str]:
        yield from (f"{_INDENT}#: assume {condition}" for condition in self._assumptions())
        starts: dict[int, list[TensorRef]] = {}
        for start in self._cut.starts:
            starts.setdefault(start.statement, []).append(self._tensors[start])
        kept = set(self._cut.statements)
        for index in sorted(kept.union(starts)):
            if index in kept:
                yield self._assignment(index, starts.get(index, []))
            yield from (_INDENT + self._external(tensor) for tensor in starts.get(index, []))
        for end, name in self.outputs.items():
            if name != end.name:
                yield f"{_INDENT}{spell_name(name)} = copy({spell_name(end.name)});"

    def _assumptions(self) -> list[str]:
        """What comments assume of the part's symbols, and of the symbols that those are tied to."""
        definitions = self._analysis.definitions
        stated = [each.condition for each in definitions.assumptions if "#:" in each.place.statement.text]
        reached = self._symbols.union(definitions.symbols)
        while more := {name for each in stated if reached & symbols_of(each) for name in symbols_of(each)} - reached:
            reached |= more
        return [show(condition) for condition in stated if reached & symbols_of(condition)]

    def _assignment(self, index: int, starts: list[TensorRef]) -> str:
        statement, step = self._statements[index], self._declarations.get(index)
        if step and self._is_redeclared(statement, step):
            code = self._external(step.results[0]) if step.traits.is_input else self._variable(step)
            return with_code(statement, self._with_remarks(statement, is_replaced=True), [code])
        # A statement with several results may be needed for one of them, while another has become an input.
        taken = {tensor.identifier for tensor in starts}
        targets = {slot: statement.slots[slot] for slot in statement.form.targets if statement.slots[slot] in taken}
        renamed = {slot: spell_name(self._names.beside(name)) for slot, name in targets.items()}
        return self._replaced(statement, self._with_remarks(statement), (), index, renamed)

    def _is_redeclared(self, statement: Statement, step: Step) -> bool:
        """Whether the settings give an input or a variable another shape than its statement does."""
        name = str(step.results[0].identifier)
        comments = [each for each in directives(statement) if isinstance(each, ShapeComment)]
        symbols = {found for each in comments for extent in each.extents for found in names_in(extent)}
        symbols.update(f"{name}_{axis}" for axis in range(len(step.results[0].inferred.shape or ())))
        is_bound = any(self._analysis.definitions.extent(each) != symbol(each) for each in symbols)
        return is_bound or name in self._analysis.settings.shapes

    def _replaced(
        self,
        statement: Statement,
        text: str,
        shadowed: Iterable[str],
        index: int | None,
        renamed: Mapping[int, str] | None = None,
    ) -> str:
        numbers = symbol_replacements(self._analysis, statement, self._sizes, shadowed, index)
        return with_slots(statement, text, {**self._relabelling.new_literals(statement), **numbers, **(renamed or {})})

    def _with_remarks(self, statement: Statement, is_replaced: bool = False) -> str:
        """Assumptions are written anew, and a shape comment cannot read a symbol that the part does not have."""
        text = statement.text
        gone = {*self._analysis.all_symbols, *self._analysis.definitions.stand_ins} - self._symbols
        for directive in directives(statement):
            if isinstance(directive, ShapeComment):
                if is_replaced or any(not gone.isdisjoint(names_in(extent)) for extent in directive.extents):
                    text = as_remark(text, directive)
            elif isinstance(directive, Assume):
                text = as_remark(text, directive)
        return text

    def _needs_exact_type(self, tensor: TensorRef) -> bool:
        """Whether a plain `external` would give the tensor another element type."""
        is_quantised = tensor.identifier in self._analysis.definitions.quantised
        return self._analysis.dialect.operands_decide_types and not is_quantised and _element_type(tensor) != F32

    def _external(self, tensor: TensorRef) -> str:
        name, analysis = str(tensor.identifier), self._analysis
        shape, comment = self._shape(tensor)
        quantised = analysis.definitions.quantised if analysis.dialect.quant_decides_types else ()
        if quantised and name not in quantised and tensor.inferred.dtype is None:
            raise CutError(f"`{name}` may be quantised like its operand; start at a tensor that `graph.quant` names")
        if self._needs_exact_type(tensor):
            call = f"tract_core_external(shape = {shape}, datum_type = {quote(str(_element_type(tensor)))})"
        else:
            call = f"external<{tensor.inferred.type or 'scalar'}>(shape = {shape})"
        return f"{spell_name(name)} = {call};{comment}"

    def _variable(self, step: Step) -> str:
        [tensor] = step.results
        shape, comment = self._shape(tensor)
        label = quote(self._relabelling.labels.legal(str(step.arguments["label"])))
        call = f"variable<{step.generic or 'scalar'}>(shape = {shape}, label = {label})"
        return f"{spell_name(str(tensor.identifier))} = {call};{comment}"

    def _shape(self, tensor: TensorRef) -> tuple[str, str]:
        """The text of a tensor's shape, and the comment with its formulas if code cannot read their symbols."""
        shape = tensor.inferred.shape
        if shape is None or not all(isinstance(extent, int | Poly) for extent in shape):
            raise CutError(f"the shape of `{tensor.identifier}` is not known, so the part cannot start there")
        if _symbols_in(shape) <= self._analysis.definitions.symbols.keys():
            try:
                return f"[{', '.join(map(formula_text, shape))}]", ""
            except UnwritableError as error:
                raise CutError(f"the part cannot start at `{tensor.identifier}`: {error}") from None
        samples = [evaluate(extent, self._analysis.samples) for extent in shape]
        if None in samples and not self._analysis.dialect.zero_is_unknown_size:
            raise CutError(f"`{tensor.identifier}` is {show_shape(shape)}, and the file gives no sample size for that")
        return str([sample or 0 for sample in samples]), f"  #: {show_shape(shape)}"


def _element_type(tensor: TensorRef) -> ElementType:
    return tensor.inferred.dtype or KIND_TYPES[tensor.inferred.type or "scalar"]


def _symbols_in(shape: Iterable[Dim]) -> set[str]:
    return {name for extent in shape for name in symbols_of(extent)}


def _as_line(text: str) -> str:
    return text if text.endswith("\n") else f"{text}\n"
