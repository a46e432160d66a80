import tarfile

from nnef_lsp._cli.main import main
from tests.ide.marked import graph

BROKEN = graph(
    "x = external(shape = [2, 3])\nt = mul(x, 2);  # é\nu = softmax(t, axes = [-1]);\ny = softmax(u * t, axes = [-2]);",
    "version 1.0\n",
)
MENDED = graph(
    "x = external(shape = [2, 3]);\nt = mul(x, 2.0);  # é\n"
    "u = softmax(t, axes = [1]);\ny = softmax(u * t, axes = [0]);",
    "version 1.0;\nextension KHR_enable_operator_expressions;\n",
)


def saved(text):
    return text.replace("\n", "\r\n").replace("    ", "\t").encode("utf-8-sig")


def test_fixes_go_on_until_none_is_left_and_keep_the_way_the_file_was_saved(tmp_path):
    file, quant = tmp_path / "graph.nnef", tmp_path / "graph.quant"
    file.write_bytes(saved(BROKEN))
    quant.write_text('"y": logarithmic_quantize(max = 1, bits = 8)\n')
    assert main(["check", "--fix", str(tmp_path)]) == 0
    assert file.read_bytes() == saved(MENDED)
    assert quant.read_text() == '"y": logarithmic_quantize(max = 1.0, bits = 8);\n'


def test_a_guess_is_never_applied(tmp_path):
    body = """
        x = external(shape = [1, 4]);  #: [N, 4]
        bias = variable(shape = [4], label = 'bias');
        a = rleu(x);
        b = add(x, bias);
        c = reshape(x, shape = [1, 2, 2]);
        y = mul(x, 1 / 2);
    """
    file = tmp_path / "graph.nnef"
    file.write_text(graph(body))
    written = file.stat().st_mtime_ns
    assert main(["check", "--fix", str(file)]) == 1
    assert (file.read_text(), file.stat().st_mtime_ns) == (graph(body), written)


def test_an_archive_is_left_alone(tmp_path, capsys):
    (tmp_path / "graph.nnef").write_text(BROKEN, encoding="utf-8")
    archive = tmp_path / "model.nnef.tgz"
    with tarfile.open(archive, "w:gz") as opened:
        opened.add(tmp_path / "graph.nnef", "graph.nnef")
    before = archive.read_bytes()
    assert main(["check", "--fix", str(archive)]) == 1
    assert archive.read_bytes() == before
    assert "since it is in an archive; unpack that first" in capsys.readouterr().err
