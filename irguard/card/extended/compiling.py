"""`torch.compile` on the card. Dynamo and AOTAutograd trace, and eager operations run in place of Inductor's kernels."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from irguard.card import virtual
from irguard.card.operators import Intercepting
from irguard.card.patching import patched
from irguard.card.recording import Sink
from irguard.frontends.imports import when_imported

CAN_TRACE = hasattr(TorchDispatchMode, "ignore_compile_internals")
"""Before torch 2.8, Dynamo compiles nothing while a dispatch mode is active."""


def as_it_is() -> contextlib.AbstractContextManager[None]:
    """`torch.compile` returns its function. A pinned test's hashes, and the search for its wrappers, depend on that."""
    return patched(torch, compile=_unchanged)


def _unchanged(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(_unchanged, **options) if model is None else model


@contextlib.contextmanager
def tracing(device: Sink) -> Iterator[None]:
    """Importing the compiler takes seconds, so each part is changed when the project's code imports it."""
    with contextlib.ExitStack() as stack:

        def change(name: str, changes: Callable[[Any], contextlib.AbstractContextManager[Any]]) -> None:
            def enter() -> None:
                stack.enter_context(changes(sys.modules[name]))

            if name in sys.modules:
                enter()
            else:
                stack.enter_context(when_imported(name, enter))

        stack.enter_context(patched(Intercepting, is_below_tracers=True))
        if CAN_TRACE:
            change("torch._dynamo", _knowing_the_card)
            change("torch._inductor.compile_fx", lambda it: patched(it, compile_fx=functools.partial(_compile, device)))
        else:
            stack.enter_context(as_it_is())
        yield


@contextlib.contextmanager
def _knowing_the_card(dynamo: Any) -> Iterator[None]:
    converter, builder = dynamo.convert_frame.CatchErrorsWrapper, dynamo.guards.GuardBuilder
    translator = dynamo.symbolic_convert.InstructionTranslator
    convert, match_tensor, trace = converter.__call__, builder.TENSOR_MATCH, translator.run

    def convert_unless_ours(self: Any, frame: Any, *args: Any) -> Any:
        """After a graph break Dynamo is offered every frame, and would compile the emulator."""
        if str(frame.f_globals.get("__name__")).partition(".")[0] != "irguard":
            return convert(self, frame, *args)
        skip = dynamo.types.FrameAction.SKIP
        return dynamo.types.ConvertFrameReturn(dynamo.types.FrameExecStrategy(skip, skip))

    @functools.wraps(match_tensor)
    def match_side_too(self: Any, guard: Any, *args: Any, **kwargs: Any) -> None:
        """Torch's own guard takes a device tensor for a host tensor."""
        match_tensor(self, guard, *args, **kwargs)
        side = dynamo.source.AttrSource(guard.originating_source, "irguard_is_on_card")
        self.CONSTANT_MATCH(side.make_guard(builder.CONSTANT_MATCH))

    def trace_on_the_card(self: Any) -> None:
        """Dynamo suspends the modes, but runs some code for real, such as that which makes an optimizer's state."""
        with virtual.answering():
            trace(self)

    dynamo.utils.common_constant_types.add(type(torch.cuda.get_device_properties(0)))
    _break_graphs_at(torch.cuda.Stream, torch.cuda.Event, torch.cuda.CUDAGraph)
    with (
        patched(converter, __call__=convert_unless_ours),
        patched(builder, TENSOR_MATCH=match_side_too),
        patched(translator, run=trace_on_the_card),
        patched(torch.Tensor, irguard_is_on_card=property(virtual.is_placed)),
    ):
        yield


def _break_graphs_at(*classes: type) -> None:
    """Dynamo would trace their methods as any Python, and put off what they do until the graph has run."""
    for owner in {base for each in classes for base in each.__mro__ if base.__module__.startswith("irguard.")}:
        for method in filter(inspect.isfunction, vars(owner).values()):
            vars(method).update(_torchdynamo_disable=True, _torchdynamo_disable_msg="the emulated card cannot trace it")


def _compile(device: Sink, graph: Any, inputs: list[Any], *args: Any, **options: Any) -> Any:
    from torch._dynamo.backends.debugging import aot_eager, boxed_nop

    def as_eager_operations(part: Any, inputs: list[Any]) -> Any:
        _launch_in_place(part.graph)
        return boxed_nop(part, inputs)

    device.note_compiled_graph()
    return aot_eager(graph, inputs, fw_compiler=as_eager_operations, bw_compiler=as_eager_operations)


def _launch_in_place(graph: torch.fx.Graph) -> None:
    """A traced kernel writes to copies of its tensors, which would hide races and reads of unwritten memory.

    Inductor's own pass drops the copies that a real card would not make.
    """
    from torch._inductor.fx_passes.reinplace import reinplace_inplaceable_ops_core

    reinplace_inplaceable_ops_core(graph)
    for node in graph.nodes:
        if (copied := node.meta.get("only_clone_these_tensors")) is not None:
            node.update_kwarg(f"_only_clone_these_{'bases' if '_all_bases' in node.kwargs else 'tensors'}", copied)
