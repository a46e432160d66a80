"""The examples with which each `--help` ends: what one does, and its command line."""

_EXAMPLES = {
    "nnef-lsp": {
        "Find the faults of every model in this folder and below": "nnef-lsp check",
        "See a model's inputs, outputs, blocks and cost": "nnef-lsp summary model.nnef.tgz",
        "Get the options and examples of one command": "nnef-lsp run --help",
    },
    "nnef-lsp check": {
        "Check every model in this folder and below": "nnef-lsp check",
        "Find what keeps a model from loading in tract": "nnef-lsp check model.nnef.tgz --target tract",
        "Check that a model works at any batch and image size": "nnef-lsp check model --shape 'image=[N,3,H,W]'",
    },
    "nnef-lsp summary": {
        "Fit a model on one screen": "nnef-lsp summary model.nnef.tgz",
        "Show two levels of blocks, with their cost at one image size": (
            "nnef-lsp summary model --depth 2 --set H=512 --set W=512"
        ),
    },
    "nnef-lsp shapes": {
        "List the shape of every tensor": "nnef-lsp shapes model",
        "Get the shapes as formulas of the input's sizes": "nnef-lsp shapes model --shape 'image=[N,3,H,W]'",
    },
    "nnef-lsp stream": {
        "Get the delay of a model for 16 kHz audio": "nnef-lsp stream model --rate 16000",
        "Ask whether tract can stream it along the axis of size S": "nnef-lsp stream model --symbol S --target tract",
    },
    "nnef-lsp run": {
        "Run on your inputs, and save the outputs": "nnef-lsp run model --inputs in.npz --outputs out.npz",
        "Find the first tensor that differs from your own arrays": (
            "nnef-lsp run model --inputs in.npz --expect expected.npz"
        ),
        "Find where tract fails or differs, on random inputs": "nnef-lsp run model --against tract",
    },
    "nnef-lsp diff": {
        "List the operations and weights that changed": "nnef-lsp diff old.nnef.tgz new.nnef.tgz",
        "Also measure how far the results moved": "nnef-lsp diff old.nnef.tgz new.nnef.tgz --run",
    },
    "nnef-lsp export": {
        "Write standard NNEF for one image size": "nnef-lsp export model -o model-512 --set H=512 --set W=512",
        "Write a model for tract, whose sizes stay free": "nnef-lsp export model -o model-tract --target tract",
    },
    "nnef-lsp extract": {
        "Cut out what lies between two tensors": "nnef-lsp extract model -o part --from down1 --to down2",
        "Cut out one block, with sample inputs and outputs in part/io.npz": (
            "nnef-lsp extract model -o part --from layers.1 --to layers.1 --seed 0"
        ),
    },
    "nnef-lsp format": {
        "Format every NNEF file in this folder and below": "nnef-lsp format",
        "Only list the files that would change": "nnef-lsp format --check models",
    },
    "nnef-lsp graph": {
        "Draw the outermost blocks with Graphviz": "nnef-lsp graph model --depth 1 | dot -Tsvg -o model.svg",
        "Get the nodes and edges for a script": "nnef-lsp graph model --output-format json",
    },
    "nnef-lsp explain": {
        "Explain the code that a message shows": "nnef-lsp explain shape-mismatch",
        "List the codes": "nnef-lsp explain",
    },
    "nnef-lsp server": {
        "The command to put in your editor's settings": "nnef-lsp server",
    },
}


def examples_of(program: str) -> str:
    """The section of the help. `program` is `nnef-lsp`, with a command's name or without."""
    return "examples:\n" + "\n".join(f"  # {purpose}\n  {line}\n" for purpose, line in _EXAMPLES[program].items())
