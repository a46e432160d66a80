import random

from nnef_lsp._syntax.census import census_of, oddly_spelt_among
from nnef_lsp._syntax.document import Document

TEXT = "version 1.0;\ngraph g(x) -> (y)\n{\n  x = external(shape = [1]);  #: [N]\n  t = neg(x);\n  y = neg(t);\n}\n"


def test_what_stands_out():
    census = Document.parse(TEXT.replace("neg(x);", "neg(x")).census
    assert (census.landmarks, census.commented, census.broken) == ([0, 1, 5], [2], [3])


def test_it_is_carried_across_edits():
    chance, document = random.Random(0), Document.parse(TEXT)
    for _ in range(300):
        assert document.census == census_of(document.statements)
        assert document.oddly_spelt == oddly_spelt_among(document.statements)
        start = chance.randrange(len(document.text) + 1)
        piece = chance.choice([";", "}", "\n", "#:", "(", "z = neg(x);\n", "graph ", "z = 1E3;", ""])
        document = document.edit(start, start + chance.choice([0, 1, 9]), piece)
