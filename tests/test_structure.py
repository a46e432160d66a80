"""Rules for the source of the whole package, which no linter holds."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

PACKAGE = Path(__file__).parents[1] / "server" / "nnef_lsp"
MAY_ASK_WHICH_DIALECT = (
    "_ops/dialect.py",
    "_analysis/definitions/dialect_choice.py",
    "_targets/",
    "_export/to_",
    "_export/from_",
)


@pytest.fixture(scope="module")
def trees():
    return {
        path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))
    }


@pytest.fixture(scope="module")
def public_classes(trees):
    return [
        (f"{file}:{node.lineno}", node)
        for file, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]


def test_each_public_class_has_a_docstring(public_classes):
    # ruff's D101 skips every package whose name starts with `_`, and so all of our rooms.
    missing = [f"{place}: {node.name}" for place, node in public_classes if not ast.get_docstring(node)]
    assert not missing, "\n".join(missing)


def test_each_public_class_has_a_name_of_its_own(public_classes):
    places = defaultdict(list)
    for place, node in public_classes:
        places[node.name].append(place)
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


def test_no_module_imports_itself_through_others():
    # import-linter's contract compares siblings, so it misses a circle through a package's own `__init__.py`.
    graph = grimp.build_graph("nnef_lsp", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # Raises `CycleError` with the modules of a circle.


def names_a_dialect(node):
    match node:
        case ast.Constant("tract" | "khronos") | ast.Name("TRACT" | "KHRONOS") | ast.Attribute(_, "TRACT" | "KHRONOS"):
            return True
        case ast.Attribute(owner, "name"):
            return names_a_dialect(owner)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return any(map(names_a_dialect, items))
    return False


def asks_which_dialect(node):
    match node:
        case ast.Compare(left, _, others):
            return any(map(names_a_dialect, [left, *others]))
        case ast.MatchValue(value):
            return names_a_dialect(value)
    return False


def test_only_the_dialect_and_target_modules_ask_which_dialect(trees):
    asking = [
        f"{file}:{node.lineno}: {ast.unparse(node)}"
        for file, tree in trees.items()
        if not file.startswith(MAY_ASK_WHICH_DIALECT)
        for node in ast.walk(tree)
        if asks_which_dialect(node)
    ]
    assert not asking, "\n".join(["Ask for a named policy of `_ops/dialect.py` instead:", *asking])


@pytest.mark.parametrize(
    ("source", "is_asking"),
    [
        ("dialect == 'tract'", True),
        ("'khronos' != target", True),
        ("dialect is TRACT", True),
        ("chosen is not dialect.KHRONOS", True),
        ("name == TRACT.name", True),
        ("target in ('tract', 'other')", True),
        ("match target:\n    case 'tract': pass", True),
        ("lookup(name, 'tract') is None", False),
        ("name in TRACT.input_operations", False),
        ("registry == 'tract_core'", False),
    ],
)
def test_what_counts_as_asking(source, is_asking):
    assert any(map(asks_which_dialect, ast.walk(ast.parse(source)))) == is_asking
