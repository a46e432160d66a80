"""`load`, and the `Model` that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from nnef_lsp._analysis import analyse_text
from nnef_lsp._api import arguments
from nnef_lsp._api.breakdown import least_release, total_cost
from nnef_lsp._api.diagnostics import ModelDiagnostic, errors_among, undecodable
from nnef_lsp._api.errors import ARGUMENTS, NnefError, file_errors_converted
from nnef_lsp._api.loading import TARGETS, LoadedModel, LoadOptions, open_analysed
from nnef_lsp._api.publishing import public
from nnef_lsp._api.results import LARGEST_SEED, LONGEST_PULSE, LONGEST_TIME_LIMIT, ExportResult, Run, listed_errors
from nnef_lsp._api.values import ByName, ModelCost, TensorInfo, info_from
from nnef_lsp._container import TextError
from nnef_lsp._dims import show, symbols_of
from nnef_lsp._wording import counted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from nnef_lsp._api.diff import ModelDiff
    from nnef_lsp._api.running import SecondRun
    from nnef_lsp._api.streaming import StreamReport
    from nnef_lsp._api.summary import ModelSummary


@public
class Model:
    """A model as `load` found it. It never changes, and threads may share it. Load it again after its files change.

    A model with errors still says what is known of it. Only `load` makes one.
    """

    def __init__(
        self,
        path: Path,
        loaded: LoadedModel | TextError,
        notes: tuple[str, ...] = (),
        options: LoadOptions | None = None,
    ) -> None:
        self._path, self._loaded, self._options, self._notes = path, loaded, options, notes
        # A file that is not UTF-8 has no tensors or symbols, as an empty one has none.
        self._analysis = analyse_text("") if isinstance(loaded, TextError) else loaded.analysis

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"a Model never changes, so `{name}` cannot be set")
        super().__setattr__(name, value)

    @property
    def path(self) -> Path:
        """The path that was given to `load`."""
        return self._path

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence for each bad setting in `nnef-lsp.toml`, which kept its default."""
        return self._notes

    @cached_property
    def diagnostics(self) -> tuple[ModelDiagnostic, ...]:
        """All that `nnef-lsp check` finds, in the order of the text."""
        if isinstance(self._loaded, TextError):
            return (undecodable(self._loaded),)
        return self._loaded.checked(None)[0]

    @property
    def errors(self) -> tuple[ModelDiagnostic, ...]:
        """The diagnostics that are errors."""
        return errors_among(self.diagnostics)

    @cached_property
    def tensors(self) -> Mapping[str, TensorInfo]:
        """Each identifier that the graph's body assigns, in order."""
        info = cache(info_from)  # A large graph has few distinct shapes.
        return ByName({name: info(tensor) for name, tensor in self._analysis.tensors()})

    @cached_property
    def inputs(self) -> Mapping[str, TensorInfo]:
        """The tensors that a run is given."""
        analysis = self._analysis
        return ByName({name: info_from(analysis.assigned(index)[name]) for name, index in analysis.inputs.items()})

    @cached_property
    def outputs(self) -> Mapping[str, TensorInfo]:
        """The graph's results."""
        analysis = self._analysis
        return ByName({name: info_from(analysis.tensor(name)) for name in analysis.outputs})

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The names in the formulas and in `requires`. A symbol that was given a size is not among them."""
        analysis = self._analysis
        # A symbol that only an assumption has stays in `requires` where it cannot be solved away.
        required = sorted({name for each in analysis.requires for name in symbols_of(each.condition)})
        return tuple(dict.fromkeys((*analysis.symbols, *required)))

    @cached_property
    def requires(self) -> tuple[str, ...]:
        """The conditions that accepted sizes meet, as Python expressions such as "H % 8 == 0".

        Some may be missing if the model has an error that does not come from the given sizes.
        """
        return tuple(show(each.condition) for each in self._analysis.requires)

    @cached_property
    def least_tract_release(self) -> str | None:
        """The oldest release of tract that has all the operations and syntax of the model, such as "0.22".

        None unless the model is in tract's dialect. Releases before 0.21 are not known.
        """
        release = least_release(self._loaded) if isinstance(self._loaded, LoadedModel) else None
        return release.name if release else None

    @cached_property
    def cost(self) -> ModelCost:
        """The weights, multiply-adds and memory of one run."""
        if isinstance(self._loaded, TextError):
            return ModelCost(parameters=None, macs=None, activation_bytes=None, peak_bytes=None)
        return total_cost(self._loaded)

    def summary(self, *, depth: int | None = None) -> ModelSummary:
        """The model's blocks and their cost, as `nnef-lsp summary` gives them. A model with errors has blocks too.

        Args:
            depth: How many levels of blocks to print, from 1 up. By default, what fits a screen.
        """
        from nnef_lsp._api.summary import ModelSummary

        if depth is not None and arguments.whole_number("depth", depth) < 1:
            raise NnefError("`depth` is 0, but must be at least 1")
        return ModelSummary(self._analysis, depth, is_readable=not isinstance(self._loaded, TextError))

    def stream(self, symbol: str | None = None, *, rate: float | None = None) -> StreamReport:
        """How far each tensor looks back and ahead in time, and what blocks streaming, as `nnef-lsp stream` tells.

        Args:
            symbol: The symbol that is time. By default, that of the setting `stream`, or the only one that could be.
            rate: Input frames per second, for the printed report to give milliseconds too.

        Raises:
            NnefError: No input has the symbol, or several symbols could be time.
        """
        from nnef_lsp._api.streaming import StreamReport, time_symbol

        if isinstance(self._loaded, TextError):
            raise NnefError(str(self._loaded))
        given = None if symbol is None else arguments.checked_text("symbol", symbol)
        hertz = None if rate is None else arguments.checked_seconds("rate", rate, 10**12)
        return StreamReport(self._loaded, time_symbol(self._loaded, given, ARGUMENTS), hertz)

    @cached_property
    def _runnable(self) -> LoadedModel:
        """The model without its target, since what another reader refuses does not keep it from running here."""
        if isinstance(self._loaded, TextError):
            raise NnefError(str(self._loaded))
        return self._loaded.under(self._loaded.analysis.settings._replace(target=None))

    def run(
        self,
        inputs: Mapping[str, ArrayLike] | None = None,
        *,
        keep: Iterable[str] = (),
        expect: Mapping[str, ArrayLike] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
        memory_limit: int | None = None,
        against: str | None = None,
        python: str | os.PathLike[str] | None = None,
        time_limit: float | None = None,
        precision: str | None = None,
        pulse: int | None = None,
        symbol: str | None = None,
    ) -> Run:
        """Executes the graph with NumPy, as `nnef-lsp run` does. A model with errors gives a `Run` with those errors.

        Args:
            inputs: Anything that `numpy.asarray` takes, by name. They are never changed, and their shapes give the
                symbols their sizes. An input that is left out is made up, as is a weight that has no file.
            keep: Intermediate tensors to put in `Run.kept`: names, or patterns such as "layer3_*". The name of a
                block stands for its results.
            expect: Arrays that tensors should equal, matched by name, or else by shape and value. One that is named
                as an input is fed to it, unless `inputs` has another.
            rtol, atol: An item agrees if it is within `atol + rtol * abs(expected)`. Both default to 1e-4.
            seed: The seed of the data that are made up.
            memory_limit: The most bytes that the run may need. By default, the memory that is free.
            against: "tract" or "khronos", to run the model in that runtime too. Where it fails or computes something
                else, an error names the statement that is responsible.
            python: The Python that has that runtime. By default, this one.
            time_limit: The most seconds for each load and run there. By default, 60 plus 20 times our own run.
            precision: "f16" to run in half precision too, or "quant" to run with `graph.quant` applied. An output then
                agrees with `f32` if its relative error is at most `rtol`, by default 0.01, or if no item is off by
                more than `atol`, by default 0.
            pulse: With `against="tract"`, to stream the model there, so many units of the time symbol at once. The
                notes give each output's true delay, and an error names the first statement that departs.
            symbol: The symbol that is time, as for `stream`.

        Raises:
            NnefError: A name or an array does not fit the graph, a file cannot be read, an operation has no kernel,
                memory is short, or an expected array matches no tensor while an output is compared with nothing.
                Or the runtime of `against` is not installed.
        """
        from nnef_lsp._api.running import RunRequest, Tolerance, run_on_values

        rtol = None if rtol is None else arguments.checked_tolerance("rtol", rtol)
        atol = None if atol is None else arguments.checked_tolerance("atol", atol)
        precision = None if precision is None else arguments.checked_text("precision", precision)
        request = RunRequest(
            tolerance=Tolerance.given(rtol, atol),
            applies_quant=precision == "quant",
            keep=arguments.checked_names("keep", keep),
            seed=arguments.whole_number("seed", seed, LARGEST_SEED),
            memory_limit=None if memory_limit is None else arguments.whole_number("memory_limit", memory_limit),
        )
        given, expected = arguments.checked_mapping("inputs", inputs), arguments.checked_mapping("expect", expect)
        if against is None and (python is not None or time_limit is not None):
            raise NnefError("`python` and `time_limit` are for the runtime of `against`, which is not given")
        if (pulse is not None and against is None) or (symbol is not None and pulse is None):
            raise NnefError('`pulse` needs `against="tract"`, and `symbol` needs `pulse`')
        if against is not None and precision is not None:
            raise NnefError("`against` runs the model as it is written, so it does not go with `precision`")
        with file_errors_converted():
            second = None if against is None else self._against(against, python, time_limit, pulse, symbol)
            if precision is not None:
                from nnef_lsp._api.precision import run_in_precision

                second = run_in_precision(self._runnable.files, self._runnable.analysis, precision, rtol, atol)
            return run_on_values(self._runnable, request, given, expected, second)

    def _against(self, runtime: object, python: object, time_limit: object, pulse: object, symbol: object) -> SecondRun:
        from nnef_lsp._api.against import AgainstOptions, RunOrigin, run_against

        against = AgainstOptions(
            arguments.checked_text("against", runtime),
            None if python is None else arguments.checked_program("python", python),
            None if time_limit is None else arguments.checked_seconds("time_limit", time_limit, LONGEST_TIME_LIMIT),
            None if pulse is None else arguments.whole_number("pulse", pulse, LONGEST_PULSE),
            None if symbol is None else arguments.checked_text("symbol", symbol),
        )
        return run_against(self._runnable, against, RunOrigin(self._path, self._options, None))

    def diff(
        self,
        new: Model,
        *,
        run: bool = False,
        inputs: Mapping[str, ArrayLike] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seed: int = 0,
    ) -> ModelDiff:
        """What changed from this model to another, as `nnef-lsp diff` gives it. Either may have errors.

        Args:
            new: The other model.
            run: Whether also to run both on the same inputs, and to compare their tensors.
            inputs: For that run, by their names in the new model. An input that is left out is made up.
            rtol, atol: An item agrees if it is within `atol + rtol * abs(old)`. Both are 0.0001 by default.
            seed: The seed of the data that are made up.

        Raises:
            NnefError: A file has no graph or cannot be read, or a run is asked for and cannot be made.
        """
        from nnef_lsp._api.comparing import compare_loaded, diff_from, run_on_given

        if not isinstance(new, Model):
            raise arguments.wrong_type("new", "a Model, as `load` gives", new)
        if not isinstance(run, bool):
            raise arguments.wrong_type("run", "a bool", run)
        if not run and any(each is not None for each in (inputs, rtol, atol)):
            raise NnefError("`inputs`, `rtol` and `atol` are for a run, so they need `run=True`")
        with file_errors_converted():
            request = run_on_given(inputs, rtol, atol, seed) if run else None
            return diff_from(compare_loaded(self._runnable, new._runnable), request)

    def export(self, folder: str | os.PathLike[str], *, target: str = "khronos", flatten: bool = False) -> ExportResult:
        """Writes the model as `nnef-lsp export` does: whole, or not at all if the result has errors.

        Args:
            folder: A new or empty folder.
            target: Who is to load it: "khronos", "tract", or a release such as "tract@0.21". The `target` setting of
                `load` plays no part.
            flatten: Whether to expand fragments and expressions to flat syntax.

        Raises:
            NnefError: The folder is in use, a file cannot be read or written, or a symbol needs a size and has none.
        """
        from nnef_lsp._api.exporting import check_folder_argument, export_loaded

        path = arguments.checked_path("folder", folder)
        if arguments.checked_text("target", target) not in TARGETS:
            raise NnefError(f"`target` is {target!r}, but must be one of {', '.join(TARGETS)}")
        if not isinstance(flatten, bool):
            raise arguments.wrong_type("flatten", "a bool", flatten)
        check_folder_argument(path)
        with file_errors_converted():
            return export_loaded(self._runnable, path, target, flatten, ARGUMENTS)

    def extract(
        self,
        folder: str | os.PathLike[str],
        *,
        to: Iterable[str],
        from_: Iterable[str] = (),
        inputs: Mapping[str, ArrayLike] | None = None,
        seed: int = 0,
    ) -> ExportResult:
        """Writes a part of the model as `nnef-lsp extract` does: whole, or not at all if the part has errors.

        Args:
            folder: A new or empty folder.
            to: The tensors that are to be the part's outputs. The name of a block stands for its results.
            from_: The tensors that are to be its inputs, beside those of the model's own that it still needs.
                The name of a block stands for its inputs.
            inputs: Arrays for the whole model's inputs. With them the part gets `io.npz`, which holds its own inputs
                and outputs. An input that is left out is made up, so `{}` makes up all.
            seed: The seed of the data that are made up.

        Raises:
            NnefError: The folder is in use, a name or an array does not fit the graph, or a file cannot be read or
                written.
        """
        from nnef_lsp._api.exporting import check_folder_argument
        from nnef_lsp._api.extracting import between, extract_loaded
        from nnef_lsp._api.running import given_arrays

        path = arguments.checked_path("folder", folder)
        starts, ends = arguments.checked_names("from_", from_), arguments.checked_names("to", to)
        if not ends:
            raise NnefError("`to` must name at least one tensor")
        arrays = None if inputs is None else partial(given_arrays, arguments.checked_mapping("inputs", inputs), {})
        seed = arguments.whole_number("seed", seed, LARGEST_SEED)
        check_folder_argument(path)
        with file_errors_converted():
            return extract_loaded(self._runnable, path, between(starts, ends), ARGUMENTS, arrays, seed)

    def to_dot(self, *, depth: int | None = None) -> str:
        """The graph for Graphviz, as `nnef-lsp graph` prints it.

        Args:
            depth: How many levels of blocks to draw, the last as boxes and the others as clusters. By default, it
                draws each statement and no blocks.
        """
        from nnef_lsp._api.drawing import graph_as_dot

        levels = None if depth is None else arguments.whole_number("depth", depth)
        if levels == 0:
            raise NnefError("`depth` is 0, but must be 1 or more")
        return graph_as_dot(self._analysis, levels)

    def __repr__(self) -> str:
        parts = {"input": self.inputs, "output": self.outputs, "tensor": self.tensors}
        counts = ", ".join(counted(len(part), noun) for noun, part in parts.items())
        return f"<nnef_lsp.Model {str(self.path)!r}: {counts}, {listed_errors(self.errors)}>"


@public
def load(
    path: str | os.PathLike[str],
    *,
    shapes: Mapping[str, str] | None = None,
    sizes: Mapping[str, int] | None = None,
    dialect: str | None = None,
    target: str | None = None,
) -> Model:
    """Reads and checks a model. Its faults raise nothing: they are in `Model.diagnostics`.

    The settings of the nearest `nnef-lsp.toml` at or above the model apply, and the arguments win over them.

    Args:
        path: A graph's text file, a model's folder or an archive.
        shapes: Shapes that replace those of inputs, such as `{"image": "[N, 3, H, W]"}`.
        sizes: Numbers that replace symbols, such as `{"N": 1}`.
        dialect: How to read the text: "auto", "khronos" or "tract".
        target: "khronos" or "tract", to be warned of what that reader cannot load or reads differently. With a
            release, as in "tract@0.22", what that release refuses is an error.

    Raises:
        NnefError: The path is no model, an option has a bad value, or it names no symbol or input of the model.
    """
    location = arguments.checked_path("path", path)
    given_sizes, given_shapes = arguments.checked_mapping("sizes", sizes), arguments.checked_mapping("shapes", shapes)
    options = LoadOptions(
        {name: arguments.whole_number(f"sizes[{name!r}]", size) for name, size in given_sizes.items()},
        {name: arguments.checked_shape(f"shapes[{name!r}]", shape) for name, shape in given_shapes.items()},
        None if dialect is None else arguments.checked_text("dialect", dialect),
        None if target is None else arguments.checked_text("target", target),
        ARGUMENTS,
    )
    notes: list[str] = []
    with file_errors_converted():
        loaded = _opened(location, options, notes)
    return Model(location, loaded, tuple(notes), options)


def _opened(path: Path, options: LoadOptions, notes: list[str]) -> LoadedModel | TextError:
    """Weights are read only for a run, when the working directory may be another, so the path is made absolute.

    Diagnostics still name their files as the caller did.
    """
    prefix = "" if path.is_absolute() else os.path.join(Path.cwd(), "")
    try:
        loaded = open_analysed(path.absolute(), options.settings_for(path, notes.append))
    except TextError as error:
        return TextError(error.file.removeprefix(prefix), error.line, error.column, error.reason)
    options.check_names_in(loaded)
    return loaded._replace(
        graph_name=loaded.graph_name.removeprefix(prefix), quant_name=loaded.quant_name.removeprefix(prefix)
    )
