"""`torch.compile` on the card: Dynamo and AOTAutograd trace, and eager operations replace Inductor's kernels."""

import contextlib
import copy
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._triton import has_triton

from irguard.card import placement, virtual
from irguard.card.operators import Intercepting
from irguard.card.patching import answered, patched
from irguard.card.sink import Sink
from irguard.frontends.imports import changing

CAN_TRACE = hasattr(TorchDispatchMode, "ignore_compile_internals")
"""Before torch 2.8, Dynamo compiles nothing while a dispatch mode is active."""


def disabled() -> contextlib.AbstractContextManager[None]:
    """`torch.compile` returns its function. A pinned test's hashes, and the search for its wrappers, depend on that."""
    return patched(torch, compile=_unchanged)


def _unchanged(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    return functools.partial(_unchanged, **options) if model is None else model


class _CurrentDevice:
    """`torch.cuda.device`. Dynamo has rules for that class, which it must not apply to every `nullcontext`."""

    def __init__(self, device: Any) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass


@contextlib.contextmanager
def tracing(device: Sink) -> Iterator[None]:
    """Importing the compiler takes seconds, so each part is changed when the project's code imports it."""
    without_inductor = functools.partial(_compile, device)
    with (
        patched(Intercepting, is_below_tracers=True),
        patched(torch.cuda, device=_CurrentDevice),
        answered(torch.cuda, _exchange_device=lambda index: 0, _maybe_exchange_device=lambda index: 0),
        changing("torch._dynamo", _knowing_the_card) if CAN_TRACE else disabled(),
        changing("torch._inductor.compile_fx", lambda module: patched(module, compile_fx=without_inductor)),
    ):
        yield


@contextlib.contextmanager
def _knowing_the_card(dynamo: Any) -> Iterator[None]:
    converter, builder = dynamo.convert_frame.CatchErrorsWrapper, dynamo.guards.GuardBuilder
    translator = dynamo.symbolic_convert.InstructionTranslator
    convert, match_tensor, trace = converter.__call__, builder.TENSOR_MATCH, translator.run

    def convert_unless_ours(self: Any, frame: Any, *args: Any) -> Any:
        """After a graph break Dynamo is offered every frame, and would compile the emulator."""
        if str(frame.f_globals.get("__name__")).partition(".")[0] != "irguard":
            with _breaking_graphs_at_streams(dynamo.trace_rules._disallowed_callable_ids):
                return convert(self, frame, *args)
        skip = dynamo.types.FrameAction.SKIP
        return dynamo.types.ConvertFrameReturn(dynamo.types.FrameExecStrategy(skip, skip))

    @functools.wraps(match_tensor)
    def match_side_too(self: Any, guard: Any, *args: Any, **kwargs: Any) -> None:
        """Torch's own guard cannot tell the host from the card, nor one block's card from the next."""
        match_tensor(self, guard, *args, **kwargs)
        side = dynamo.source.AttrSource(guard.originating_source, "irguard_device")
        self.CONSTANT_MATCH(side.make_guard(builder.CONSTANT_MATCH))

    def trace_on_the_card(self: Any) -> None:
        """Dynamo suspends the modes, but runs some code for real, such as that which makes an optimizer's state."""
        with virtual.answering():
            trace(self)

    card = torch.cuda.get_device_properties(0)
    dynamo.utils.common_constant_types.add(type(card))
    has_triton.cache_clear()  # it needs a GPU
    with (
        patched(converter, __call__=convert_unless_ours),
        patched(builder, TENSOR_MATCH=match_side_too),
        patched(translator, run=trace_on_the_card),
        patched(
            torch.Tensor, irguard_device=property(lambda it: card.gcnArchName if placement.is_placed(it) else "cpu")
        ),
    ):
        yield


@contextlib.contextmanager
def _breaking_graphs_at_streams(disallowed: Any) -> Iterator[None]:
    """Dynamo would trace the card's streams as any Python, and put off what they do until the graph has run."""
    cuda: Any = torch.cuda
    classes = {base for each in (cuda.Stream, cuda.Event, cuda.CUDAGraph) for base in each.__mro__}
    functions = {cuda.stream, cuda.current_stream, cuda.default_stream, cuda.set_stream, cuda.synchronize}
    functions |= {torch.accelerator.current_stream, torch.accelerator.synchronize}
    with contextlib.ExitStack() as stack:
        for key in [id(function) for function in functions if id(function) not in disallowed]:
            disallowed.add(key)
            stack.callback(disallowed.remove, key)
        for owner in (each for each in classes if each.__module__.startswith("irguard.")):
            for method in filter(inspect.isfunction, vars(owner).values()):
                vars(method)["_torchdynamo_disable"] = True
        yield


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
    from torch._higher_order_ops.triton_kernel_wrap import triton_kernel_wrapper_functional
    from torch._inductor.fx_passes.reinplace import reinplace_inplaceable_ops_core

    reinplace_inplaceable_ops_core(decided := copy.deepcopy(graph))  # its other changes are only for Inductor to run
    nodes = {node.name: node for node in graph.nodes}
    for node in decided.nodes:
        if node.target is triton_kernel_wrapper_functional:
            launch, copied = nodes[node.name], node.kwargs["tensors_to_clone"]
            if any(user.target is not operator.getitem for user in launch.users):
                continue
            launch.update_kwarg("tensors_to_clone", copied)
            for result in [each for each in launch.users if each.args[1] not in copied]:
                result.replace_all_uses_with(launch.kwargs["kwargs"][result.args[1]])
                graph.erase_node(result)
        elif (copied := node.meta.get("only_clone_these_tensors")) is not None:
            kind = "bases" if "_all_bases" in node.kwargs else "tensors"
            nodes[node.name].update_kwarg(f"_only_clone_these_{kind}", copied)
