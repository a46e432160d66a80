"""Random programs for tests that accept any answer but an exception: made from the grammar, or mutated."""

import re

from nnef_lsp._ops.registry import lookup, operation_names
from tests.analysis.support import OPENINGS

_TOKEN = re.compile(r"""\s+|#:|[A-Za-z_]\w*|\d[\w.]*|'[^'\n]*'|"[^"\n]*"|[<>=!]=|->|&&|\|\||.""")
_OPERATORS = ["+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "in"]
_BUILTINS = ["shape_of", "length_of", "range_of", "integer", "scalar", "logical", "string"]
_LITERALS = {
    "integer": ["0", "1", "1", "1", "2", "2", "3", "-1", "7", "2147483647", "9" * 30],
    "scalar": ["0.0", "1.0", "2.5", "-1.5", "1e300", "1e999"],
    "logical": ["true", "false"],
    "string": ["'constant'", "'ignore'", "''", "'12'", "'f0'", "'f32'", "'{0}'"],
}
_TYPES = [*_LITERALS, "?", "tensor<scalar>", "tensor<integer>", "tensor<?>", "tensor<>", "tensor<scalar>[]"]
_TYPES += ["integer[]", "?[]", "(integer,scalar)", "(tensor<scalar>,tensor<scalar>)", "(integer,integer)[]"]
_SHAPES = ["[]", "[1]", "[2, 3]", "[3, 3]", "[1, 2, 4, 4]", "[2, 2, 1, 1]", "[0, 3]"]
_PATTERNS = ["[N]", "[N, 3]", "[N, C]", "[_, 2*N]", "[N, 2, H, W]", "[..S]", "[N // k, ..S]", "[]"]
_SPARE_TOKENS = [*"()[]{},;:=<>?!#'\n", "->", "if", "else", "for", "yield", "graph", "fragment", "[]", "#:", "inf"]


def mutated(text, random):
    """The text with a few tokens dropped, repeated or replaced."""
    tokens = _TOKEN.findall(text)
    solid = [at for at, token in enumerate(tokens) if not token.isspace()]
    for at in random.choices(solid, k=random.randint(1, 3)) if solid else ():
        other = tokens[random.choice(solid)]
        # A token of the same kind keeps the text parsable, so that the later passes get to see it.
        alike = [token for token in tokens if token[:1].isalpha()] if tokens[at][:1].isalpha() else None
        alike = alike or random.choice(list(_LITERALS.values()))
        spare = random.choice(_SPARE_TOKENS + _OPERATORS)
        changes = ["", other, spare, f"{tokens[at]} {spare}", f"[{tokens[at]}]", *random.choices(alike, k=5)]
        tokens[at] = random.choice(changes)
    return "".join(tokens)


class Writer:
    """Writes programs that parse. Most of an expression has the type that its place asks for."""

    def __init__(self, random, dialect):
        self.random = random
        self.dialect = dialect
        self.operations = sorted(operation_names(dialect))
        self.fragments = {}
        self.names = {}

    def program(self):
        lines = [OPENINGS["tract" if self.dialect == "tract" else "nnef"]]
        for number in range(self.random.randrange(3)):
            lines += self._fragment(f"f{number}")
        self.names = {"x": "tensor<scalar>", "w": "tensor<scalar>", "i": "tensor<integer>"}
        lines += ["graph g( x, w, i ) -> ( y )", "{"]
        for name, kind in self.names.items():
            shape = self.random.choice(_SHAPES)
            lines.append(f"{name} = external{kind.removeprefix('tensor')}(shape = {shape});{self._comment()}")
        lines += [self._assignment(name, "tensor<scalar>") for name in ["t", "u", "y"][self.random.randrange(3) :]]
        return "\n".join([*lines, "}", ""])

    def quant(self):
        self.names = {}
        callee = self.random.choice(["linear_quantize", "logarithmic_quantize", None])
        return f'"{self.random.choice("xyiz")}": {self._call(2, callee, skipped=1)};\n'

    def _fragment(self, name):
        choice = self.random.choice
        parameters = {"a": choice(["tensor<scalar>", "tensor<?>", "tensor<scalar>[]"]), "k": choice(_TYPES)}
        result = choice(["tensor<scalar>", "tensor<scalar>", choice(_TYPES)])
        self.names = {}
        default = f" = {self.expression(parameters['k'], 0)}" if self._chance(0.3) else ""
        generic = choice(["<?>", "<? = scalar>"]) if "?" in str(parameters) + result else ""
        lines = [f"#: {each}: {choice(_PATTERNS)}" for each in "ab" if self._chance(0.15)]
        lines.append(
            f"fragment {name}{generic}( a: {parameters['a']}, k: {parameters['k']}{default} ) -> ( b: {result} )"
        )
        self.fragments[name], self.names = parameters, dict(parameters)
        if self._chance(0.15):
            return [*lines, ";"]
        return [*lines, "{", self._assignment("c", choice(_TYPES)), self._assignment("b", result), "}"]

    def _assignment(self, name, kind):
        value = self.expression(kind, self.random.randint(1, 3))
        self.names[name] = kind
        target = self.random.choice([f"[{name}, z]", f"{name}, z", f"[{name}]"]) if self._chance(0.1) else name
        return f"{target} = {value};{self._comment()}"

    def _comment(self):
        return f"  #: {self.random.choice(_PATTERNS)}" if self._chance(0.08) else ""

    def _chance(self, chance):
        return self.random.random() < chance

    def expression(self, kind, depth):
        if self._chance(0.03):
            kind = self.random.choice(_TYPES)
        if depth <= 0 or self._chance(0.3):
            return self._plain(kind, depth)
        if kind.startswith("tensor") and self._chance(0.7):
            return self._call(depth - 1)
        same, other = (self.expression(kind, depth - 1) for _ in range(2))
        number, array = self.expression("integer", depth - 1), self.expression(f"{kind}[]", depth - 1)
        builtin = kind if kind in _LITERALS else self.random.choice(_BUILTINS)
        forms = [
            f"({same} {self.random.choice(_OPERATORS if kind == 'logical' else _OPERATORS[:5])} {other})",
            f"({same} if {self.expression('logical', depth - 1)} else {other})",
            f"{array}[{number}]",
            f"{self.random.choice('-+!')}{same}",
            f"{builtin}({self._plain(self.random.choice(_TYPES), 0)})",
        ]
        if kind.endswith("[]"):
            forms += [f"({same} * {number})", f"{same}[{number}:]", f"[for n in {same}, m in {other} yield n]"]
        return self.random.choice(forms)

    def _plain(self, kind, depth):
        names = [name for name, its in self.names.items() if its == kind or (kind, its[:7]) == ("tensor<?>", "tensor<")]
        if names and self._chance(0.85):
            return self.random.choice(names)
        if kind.endswith("[]"):
            return f"[{', '.join(self.expression(kind[:-2], depth - 1) for _ in range(self.random.randrange(5)))}]"
        if kind.startswith("("):
            return f"({', '.join(self.expression(item, depth - 1) for item in kind[1:-1].split(','))})"
        return self.random.choice(_LITERALS.get(kind.removeprefix("tensor<").removesuffix(">"), _LITERALS["scalar"]))

    def _call(self, depth, name=None, skipped=0):
        if name is None and self.fragments and self._chance(0.4):
            name = self.random.choice(list(self.fragments))
            parameters = list(self.fragments[name].items())
        else:
            name = name or self.random.choice(self.operations)
            declared = lookup(name, self.dialect).signature.parameters
            parameters = [(each.name, str(each.type)) for each in declared if each.required or self._chance(0.3)]
        arguments = [
            ("" if kind.startswith("tensor") and not skipped else f"{parameter} = ")
            + self.expression(kind.replace(" ", ""), depth)
            for parameter, kind in parameters[skipped:]
        ]
        generic = f"<{self.random.choice([*_LITERALS, '?'])}>" if self._chance(0.05) else ""
        return f"{name}{generic}({', '.join(arguments)})"
