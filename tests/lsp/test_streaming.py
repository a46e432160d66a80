"""Receptive fields in hover, and what the setting `stream` adds, over the protocol."""

import time

from tests.lsp.client import SECONDS, Client, codes

IMAGE = """version 1.0;
graph g(x) -> (y) {
    x = external(shape = [1, 3, 64, 64]);  #: [N, 3, H, W]
    near = max_pool(x, size = [1, 1, 7, 3], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (3, 3), (1, 1)]);
    far = max_pool(near, size = [1, 1, 3, 3], stride = [1, 1, 2, 2], padding = [(0, 0), (0, 0), (1, 1), (1, 1)]);
    y = mean_reduce(far, axes = [3]);
}
"""


def field(client, uri, marked):
    """A hover does not wait for the reach, so it is asked for until it has it."""
    deadline = time.monotonic() + SECONDS
    while "Sees" not in (text := client.hover(uri, marked)):
        assert time.monotonic() < deadline
    return next(line for line in text.splitlines() if line.startswith("Sees"))


def lenses(client, uri):
    return [lens["command"]["title"] for lens in client.ask("codeLens", uri)]


def test_hover_has_the_receptive_field_and_nothing_speaks_of_streaming(client, uri):
    assert client.open(uri, IMAGE) == []
    assert field(client, uri, "|far =") == "Sees 11 × 7 input pixels, every 4, along `H` and `W`."
    assert field(client, uri, "|y =") == "Sees 11 input positions, every 4, along `H`. Sees all of the input along `W`."
    assert "stream" not in str(lenses(client, uri)).lower()


def test_hover_lists_three_symbols_and_explains_two_axes_of_one(client, uri):
    client.open(uri, IMAGE.replace("mean_reduce(far, axes = [3])", "mean_reduce(far, axes = [0, 2, 3])"))
    assert field(client, uri, "|y =") == "Sees all of the input along `N`, `H` and `W`."
    client.replace(uri, "[N, 3, H, W]", "[1, 3, H, H]")
    assert field(client, uri, "|far =").endswith("along `H`, which it has on 2 axes.")


def test_the_setting_adds_blockers_and_a_lens(uri):
    with Client() as client:
        client.initialize(initializationOptions={"stream": "W"})
        assert client.open(uri, IMAGE) == []
        [blocker] = client.diagnostics(uri, codes)
        assert (blocker["code"], blocker["range"]["start"]["line"]) == ("not-streamable", 5)
        assert "Cannot stream along W: 1 blocker" in lenses(client, uri)
        client.replace(uri, "axes = [3]", "axes = [2]")
        assert "Streams: looks 3 frames ahead, in pulses of 4" in lenses(client, uri)
