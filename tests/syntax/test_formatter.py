import re
from pathlib import Path

import pytest

from nnef_lsp._syntax.document import Document
from nnef_lsp._syntax.formatter import format_document
from tests.syntax.support import apply, formatted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y=conv < scalar > ( x,w,stride=[ 1,-1 ] ) ;", "y = conv<scalar>(x, w, stride = [1, -1]);"),
        ("y=- a*-b^2<c&&! d;", "y = -a * -b ^ 2 < c && !d;"),
        ("y=[ for i in(a)if i>0 yield-b [ i : ] ];", "y = [for i in (a) if i > 0 yield -b[i:]];"),
        ("[a,b],c=f( );#:[N]  ", "[a, b], c = f();  #:[N]"),
        ('y=f(k="a,b  c",j=1.50E3);', 'y = f(k = "a,b  c", j = 1.50E3);'),
        (
            "y=f(x,#why\n\t\t\tk=[[1,2],\n[3,4]]\n)\n;",
            "y = f(x,  #why\n        k = [[1, 2],\n            [3, 4]]\n    );",
        ),
        ("y=a+\nb;", "y = a +\n        b;"),
        ("a=b;c=d;", "a = b;\n    c = d;"),
        ("a=b;#x\f#: [N]", "a = b;  #x\f#: [N]"),
    ],
)
def test_assignments(before, after):
    assert formatted(before) == formatted(f"    {after}\n") == f"    {after}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (" version  1.0 ;", "version 1.0;\n"),
        ("extension  A, B ;extension tract_assert  A#B>=1;", "extension A, B;\nextension tract_assert A#B>=1;\n"),
        ("graph g(x,n:extent)->(y){}", "graph g( x, n: extent ) -> ( y )\n{\n}\n"),
        (
            "fragment f<?=scalar>(x:tensor<?>=0.0,p:(integer,integer) [])->();",
            "fragment f<? = scalar>( x: tensor<?> = 0.0, p: (integer, integer)[] ) -> ();\n",
        ),
        ("fragment f(\n  a: t,\n  b: t\n  )->(y:t);", "fragment f(\n    a: t,\n    b: t\n) -> ( y: t );\n"),
        ("\n\na=b;\n\n\n\n#c\n\n\n#d\n\n}\n\n\n", "    a = b;\n\n    #c\n\n    #d\n}\n"),
        ("}\n  #: assume H>1\ngraph g()->(){\n\n}", "}\n\n#: assume H>1\ngraph g() -> ()\n{\n}\n"),
    ],
)
def test_declarations_and_blank_lines(before, after):
    assert formatted(before) == formatted(after) == after


def test_quant_entries():
    assert formatted(' "x" :q(min=-1.0,bits=8) ;', quant=True) == '"x": q(min = -1.0, bits = 8);\n'


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_and_the_byte_order_mark_stay(line_end):
    before, after = "\ufeff version 1.0;\ny=[1,\n2];z=y;", "\ufeffversion 1.0;\n    y = [1,\n        2];\n    z = y;\n"
    assert formatted(before.replace("\n", line_end)) == after.replace("\n", line_end)


def test_a_broken_statement_and_its_line_stay():
    assert formatted("a=b;\n c=f( x y ); d=c;\ne=d;\n") == "    a = b;\n c=f( x y ); d=c;\n    e = d;\n"


def test_a_refused_file_stays():
    assert format_document(Document.parse("y={{ a }};")) == []


def test_a_range_takes_whole_lines():
    text = "a=b;\nc=d;e=f;\ng=h;\n"
    assert apply(text, format_document(Document.parse(text), 2, 3)) == "a=b;\n    c = d;\n    e = f;\ng=h;\n"


def test_an_edit_is_as_small_as_the_change():
    assert format_document(Document.parse("    y = f(a,b);\n")) == [(12, 12, " ")]


def test_the_example_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "formatter.md").read_text(encoding="utf-8")
    before, after = re.findall(r"```nnef\n(.*?)```", manual, re.DOTALL)
    assert formatted(before) == after
