"""Each way in which a call is repeated, and how its outcome is judged."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import torch

from irguard.card.overrides import registry
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.devices.options import TooLarge
from irguard.explore import large
from irguard.explore.calls import gradients, layouts
from irguard.explore.calls.comparing import after_exception, compare_calls
from irguard.explore.calls.layouts import Layout
from irguard.explore.calls.pending import PendingCall, SeenCall
from irguard.explore.calls.repeater import CallOptions, Repeater, random_gradient
from irguard.explore.rounding import Mismatch, as_numbers
from irguard.explore.tried import Depth, Tried
from irguard.isolation import blame
from irguard.model import Kind

INCOMING = "the incoming gradient"
_LAYOUT_FIX = "pass the strides to the kernel, call .contiguous(), or assert the layout that the kernel needs"
TOO_LARGE = Tried(Depth.REFUSED, cause="a tensor would exceed the card, or largest-tensor-gib")
_STATELESS = (bool, int, float, str, type(None), torch.dtype, torch.device, torch.Tensor)


@dataclass(frozen=True)
class Probe:
    family: str
    name: str
    title: str
    """In words that follow `with`."""
    repeat: Callable[[Repeater], Tried]
    advice: str = ""
    parts: tuple["Probe", ...] = ()
    """The same for one tensor at a time. They are tried if it fails or is refused."""

    def run(self, call: PendingCall, seen: SeenCall, device: Emulator) -> Tried:
        repeater = Repeater(call, seen, device)
        device.log.take_findings()
        try:
            tried = self.repeat(repeater)
        except (TooLarge, large.TooMuchData) as stop:
            tried = Tried(Depth.SKIPPED, cause=str(stop))
        except Exception as error:
            tried = after_exception(error)
        findings = [it for it in (*tried.findings, *device.log.take_findings()) if it.kind is not Kind.UNSUPPORTED]
        return replace(tried, findings=tuple(findings), seconds=repeater.seconds + device.log.seconds)


def probes_of(seen: SeenCall, fits: Callable[[list[int]], bool]) -> Iterator[Probe]:
    """`fits` says whether the card may have tensors of so many bytes."""
    if seen.has_backward:
        advice = "to keep it in the test, call backward with torch.randn_like of each result"
        yield Probe("gradients", "gradient", "a random incoming gradient", _backward, advice)
        for layout in (*layouts.NEAR[:2], layouts.EXPANDED):
            repeat = functools.partial(_incoming_in, layout)
            advice = f"to keep it in the test, call backward with a gradient that is {layout.title}"
            yield Probe("gradients", f"incoming-{layout.name}", f"{INCOMING} {layout.title}", repeat, advice)
    if seen.has_backward and seen.incoming:
        tensors = {**seen.signature.tensors, **seen.signature.weights}
        names = [name for name, facts in tensors.items() if facts.requires_grad]
        for name, group in {**{name: [name] for name in names}, "anything": names}.items() if names[1:] else ():
            advice = f"to keep it in the test, make the call with requires_grad=False for {', '.join(group)}"
            title = f"no gradient wanted for {f'`{name}`' if name in names else name}"
            yield Probe("gradients", f"frozen-{name}", title, functools.partial(_with_frozen, group), advice)
    if seen.takes_autocast:
        advice = 'to keep it in the test, make the call under torch.autocast("cuda", torch.bfloat16)'
        yield Probe("state", "autocast", "autocast to bf16", _under_autocast, advice)
    yield Probe("state", "twice", "a second call", _twice, "to keep it in the test, make the call twice")
    if seen.is_raw:
        return
    advice = "to keep it in the test, make the call under torch.cuda.stream(torch.cuda.Stream())"
    yield Probe("state", "stream", "the call on a side stream", _on_a_side_stream, advice)
    for layout in (*layouts.NEAR, layouts.FAR, layouts.CONJUGATED):
        parts = {}
        for position, (name, operand) in enumerate(seen.signature.tensors.items()):
            strides = layout.strides_for(operand, position)
            if strides is not None and not fits([layouts.span(operand.shape, strides) * operand.dtype.itemsize]):
                yield Probe("layouts", f"{layout.name}-{name}", f"`{name}` {layout.title}", lambda _: TOO_LARGE)
            elif strides is not None:
                advice = f"to keep it in the test, add before the call: {layout.code(name, operand, position)}"
                parts[name] = _layout_probe(layout, [name], f"{layout.name}-{name}", f"`{name}`", advice)
        if len(parts) > 1:
            advice = "\n".join(part.advice for part in parts.values())
            yield replace(_layout_probe(layout, parts, layout.name, "every tensor", advice), parts=(*parts.values(),))
        else:
            yield from parts.values()


def _layout_probe(layout: Layout, names: Collection[str], name: str, subject: str, advice: str) -> Probe:
    return Probe("layouts", name, f"{subject} {layout.title}", functools.partial(_arguments_in, layout, names), advice)


def _as_in_the_test(repeater: Repeater) -> CallOptions:
    return CallOptions(incoming=random_gradient if repeater.has_gradients and repeater.seen.incoming else None)


def _backward(repeater: Repeater) -> Tried:
    if not repeater.seen.incoming and (unusable := _without_forward(repeater)):
        return unusable
    return gradients.check(repeater)


def _without_forward(repeater: Repeater) -> Tried | None:
    """A wrapper need not take a gradient for every float."""
    try:
        repeater.make(CallOptions(differentiates_all=True))
    except Exception as error:
        return Tried(Depth.REFUSED, cause=blame.from_exception(error).headline)
    return None


def _arguments_in(layout: Layout, names: Collection[str], repeater: Repeater) -> Tried:
    positions = {name: position for position, name in enumerate(repeater.call.tensors)}
    with unobserved():
        spans = {name: TensorRef.of(tensor).span for name, tensor in repeater.tensors.items()}

    def is_shared(name: str) -> bool:
        """A kernel may count on where two views of one tensor lie."""
        start, size = spans[name]
        return any(other != name and at < start + size and start < at + count for other, (at, count) in spans.items())

    def moved(name: str, tensor: torch.Tensor) -> torch.Tensor:
        return layout.copy_of(tensor, positions[name]) if name in names and not is_shared(name) else tensor

    if all(map(is_shared, names)):
        return Tried(Depth.SKIPPED, cause="it shares its memory with another argument")
    usual = _as_in_the_test(repeater)
    return _in_another_layout(
        repeater, usual, replace(usual, argument=moved, spans_far=layout is layouts.FAR), "a tensor"
    )


def _incoming_in(layout: Layout, repeater: Repeater) -> Tried:
    def values(name: str, result: torch.Tensor) -> torch.Tensor:
        return (
            torch.full(result.shape, 0.75, dtype=result.dtype)
            if layout is layouts.EXPANDED
            else random_gradient(name, result)
        )

    usual = CallOptions(incoming=values, differentiates_all=not repeater.seen.incoming)
    moved = replace(usual, incoming=lambda name, result: layout.copy_of(values(name, result), 0))
    return _in_another_layout(repeater, usual, moved, INCOMING)


def _in_another_layout(repeater: Repeater, usual: CallOptions, moved: CallOptions, subject: str) -> Tried:
    headline = f"`{repeater.seen.name}` accepts {subject} in another layout, and goes wrong"
    return compare_calls(
        repeater, usual, moved, lambda how: repeater.finding(Kind.WRONG_LAYOUT, headline, how, _LAYOUT_FIX)
    )


def _with_frozen(names: Collection[str], repeater: Repeater) -> Tried:
    usual = _as_in_the_test(repeater)
    headline = f"`{repeater.seen.name}` goes wrong if a tensor needs no gradient"
    fix = "decide on each gradient by itself, from ctx.needs_input_grad"
    frozen = replace(usual, frozen=frozenset(names))
    return compare_calls(repeater, usual, frozen, lambda how: repeater.finding(Kind.WRONG_GRADIENT, headline, how, fix))


def _under_autocast(repeater: Repeater) -> Tried:
    usual = _as_in_the_test(repeater)
    cast = replace(usual, around_forward=lambda: torch.autocast("cuda", torch.bfloat16))
    headline = f"`{repeater.seen.name}` uses torch.amp.custom_fwd, and goes wrong under autocast"
    fix = "convert each operand to the type that its operation needs"
    return compare_calls(
        repeater, usual, cast, lambda how: repeater.finding(Kind.ERROR, headline, how, fix), compares=False
    )


def _twice(repeater: Repeater) -> Tried:
    if not all(isinstance(value, (*_STATELESS, Stream)) for value in repeater.call.values.values()):
        return Tried(Depth.SKIPPED, cause="an argument may hold state")
    first, second = (repeater.make(_as_in_the_test(repeater)) for _ in range(2))
    pairs = {name: Mismatch.of(second.values[name], it) for name, it in first.values.items() if name in second.values}
    wrong = {name: pair for name, pair in pairs.items() if not pair.is_small(repeater.epsilon)}
    # A wrapper that passes its kernel another number, such as the next seed, means the calls to differ.
    if not wrong or repeater.call.may_hold_state or first.scalars != second.scalars:
        return Tried(Depth.WHOLE if wrong else Depth.COMPARED)
    name, pair = next(iter(wrong.items()))
    finding = repeater.finding(
        Kind.WRONG_STATE,
        f"`{repeater.seen.name}` gives another result when it is called again with the same values",
        f"in {name}, {pair.described(repeater.epsilon)}",
        "reset each counter, workspace or cache that outlives a call",
    )
    return Tried(Depth.COMPARED, (finding,))


def _on_a_side_stream(repeater: Repeater) -> Tried:
    if not all(isinstance(value, _STATELESS) for value in repeater.call.values.values()):
        return Tried(Depth.SKIPPED, cause="an argument may be a stream")

    @contextlib.contextmanager
    def after_the_inputs() -> Iterator[None]:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            with registry.ignoring():
                for tensor in (as_numbers(each) for each in repeater.tensors.values() if 0 not in each.stride()):
                    values = tensor.clone()
                    tensor.zero_().copy_(values)  # a store of the same bytes would race with nothing
            yield

    repeater.make(replace(_as_in_the_test(repeater), around=after_the_inputs))
    return Tried(Depth.WHOLE)
