import pytest

from tests.lsp.client import Refused

TEXT = "version 1.0;\ngraph g( x ) -> ( y )\n{\n    x = external(shape = [1, 4]);\n    y = relu(x);\n}\n"


def test_an_unsaved_text_is_compared_with_a_file(client, tmp_path):
    old, new = tmp_path / "old.nnef", tmp_path / "new.nnef"
    old.write_text(TEXT)
    new.write_text(TEXT)
    client.open(new.as_uri(), "\n" + TEXT.replace("relu", "tanh"))

    def compare(path):
        argument = {"uri": new.as_uri(), "old": str(path)}
        return client.request("workspace/executeCommand", {"command": "nnef.server.diff", "arguments": [argument]})

    result = compare(old)
    place = {"name": "y", "oldLine": 4, "newLine": 5, "oldLines": [4], "newLines": [5]}
    assert result["changes"] == [{"kind": "operation", "message": "replaced `relu` by `tanh`", "places": [place]}]
    assert (result["oldUri"], result["oldIsArchive"]) == (old.as_uri(), False)
    assert result["summary"].startswith("1 change. Cost: parameters 0, unchanged;")
    with pytest.raises(Refused, match=r"Cannot compare: .*gone"):
        compare(tmp_path / "gone.nnef")
    with pytest.raises(Refused, match="absolute path"):
        compare("old.nnef")
