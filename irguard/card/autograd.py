"""Backward passes on the virtual GPU. Autograd calls operators and the user's code outside any torch function."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import torch

from irguard.card import placement, virtual
from irguard.card.patching import patched
from irguard.card.tape import tensors_in
from irguard.frontends.session import changed_environment


def on_the_card(
    around: Callable[[list[torch.Tensor]], contextlib.AbstractContextManager[Any]],
) -> contextlib.AbstractContextManager[None]:
    run_backward = vars(torch.autograd)["_engine_run_backward"]

    def run(outputs: Any, gradients: Any, *args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            for output, gradient in zip(outputs, gradients, strict=False):
                is_made_here = gradient is not None and placement.makes_device_tensors()
                if is_made_here and isinstance(output, torch.Tensor) and placement.is_placed(output):
                    placement.place(gradient)
            given = list(filter(placement.is_placed, tensors_in(gradients)))
        with virtual.answering(), placement.placing_by_operands(), around(given):
            return run_backward(outputs, gradients, *args, **kwargs)

    return patched(torch.autograd, _engine_run_backward=run) if placement.is_present() else contextlib.nullcontext()


def keep_forkable() -> None:
    """Autograd's first backward pass starts a thread for each real GPU, after which it refuses to run in a fork.

    After this, torch finds no real GPU in this process.
    """
    hidden = changed_environment((), CUDA_VISIBLE_DEVICES="-1", HIP_VISIBLE_DEVICES="-1")
    with hidden, torch._C.DisableTorchFunction(), torch.enable_grad():
        torch.ones((), requires_grad=True).backward()


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def new_functions(results: Iterable[torch.Tensor], seen: set[Any]) -> dict[Any, type]:
    """The nodes of `autograd.Function`s behind these tensors, each with its class. All that it passes enter `seen`."""
    with torch._C.DisableTorchFunction():
        waiting, found = [result.grad_fn for result in results], {}
    for node in waiting:
        if node is not None and node not in seen:
            seen.add(node)
            waiting += (earlier for earlier, _ in node.next_functions)
            if (function := getattr(node, "_forward_cls", None)) is not None:
                found[node] = function
    return found
