"""Fake tensors on the card, and other tensors that have no memory by which to tell where they are.

To Python they are on `cuda:0`. Torch's C++ must see a CPU, as it does for the card's real tensors: for a GPU, autograd
wants streams, and operators choose kernels that the CPU lacks. So it sees `STAND_IN`.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._subclasses import fake_tensor, meta_utils
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.fake_utils import CrossRefFakeMode
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.fx.experimental.proxy_tensor import ProxyTorchDispatchMode

from irguard.card.patching import patched
from irguard.card.virtual_cuda import DEVICE

STAND_IN = torch.device("cpu", 99)
"""No real tensor is on it, since the CPU's allocator drops the index."""
_FAKE = torch._C._TorchDispatchModeKey.FAKE
_TRACED = (FakeTensor, FunctionalTensor)
_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__
_ASK_DEVICE = torch.ops.prim.device.default
_Tensor: Any = torch.Tensor


def are_in_use(types: tuple[type, ...]) -> bool:
    """By a call whose arguments have these types. It then computes nothing."""
    for each in types:
        if each is not _Tensor and issubclass(each, _TRACED):
            return True
    return torch._C._get_dispatch_mode(_FAKE) is not None


def handles_operations(tensor_type: type[torch.Tensor]) -> bool:
    return tensor_type.__torch_dispatch__ is not _PLAIN_DISPATCH


def is_traced(tensor: torch.Tensor) -> bool:
    """Torch itself works out where such a tensor is."""
    return isinstance(tensor, _TRACED)


def has_no_memory(tensor: torch.Tensor) -> bool:
    """It is fake, or a subclass that wraps other tensors."""
    if is_traced(tensor) or not handles_operations(type(tensor)):
        return is_traced(tensor)
    try:
        with torch._C.DisableTorchFunction():
            return not tensor.untyped_storage().data_ptr()
    except RuntimeError:
        return True


def is_on_card(tensor: torch.Tensor) -> bool:
    """Whether torch has one with no memory there."""
    with torch._C.DisableTorchFunction():
        return bool(_Tensor.device.__get__(tensor) == STAND_IN)


@contextlib.contextmanager
def answering(
    is_placed: Callable[[torch.Tensor], bool],
    as_if_on_gpu: Callable[[], contextlib.AbstractContextManager[Any]],
    owns_every_tensor: bool,
) -> Iterator[None]:
    """Torch's tracers suspend every mode, so the classes themselves answer."""
    new: Any = FakeTensor.__new__
    dispatch: Any = vars(FakeTensor)["__torch_dispatch__"].__func__
    describe, compare = meta_utils.MetaTensorDescriber.describe_tensor, CrossRefFakeMode.__torch_dispatch__
    handlers, make_wrapper = fake_tensor._DISPATCH_META_HANDLERS, _Tensor._make_wrapper_subclass
    trace, create_node = ProxyTorchDispatchMode.__torch_dispatch__, torch.fx.Graph.create_node
    device_of: Any = handlers[_ASK_DEVICE]
    run_fake = fake_tensor.FakeTensorMode.dispatch

    def means_card(device: Any) -> bool:
        device = torch.device(device)
        return device.type == "cuda" or device == STAND_IN or (owns_every_tensor and device.type == "cpu")

    def new_fake(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 2 and "device" in kwargs:
            args = (*args, kwargs.pop("device"))
        if len(args) < 3 or not means_card(args[2]):
            return new(cls, *args, **kwargs)
        fake = new(cls, *args[:2], STAND_IN, *args[3:], **kwargs)
        fake.fake_device = DEVICE
        return fake

    def dispatch_fake(cls: Any, op: Any, *args: Any, **kwargs: Any) -> Any:
        result = dispatch(cls, op, *args, **kwargs)
        return _for_torch(result) if op is _ASK_DEVICE else result

    def describe_tensor(describer: Any, tensor: torch.Tensor, **options: Any) -> Any:
        description = describe(describer, tensor, **options)
        if description.device.type == "cpu" and is_placed(tensor):
            object.__setattr__(description, "device", DEVICE)
        return description

    def compare_with_real(mode: Any, *args: Any, **kwargs: Any) -> Any:
        with torch._C._EnableTorchFunction(), as_if_on_gpu():
            return compare(mode, *args, **kwargs)

    def new_wrapper(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("device") is not None and means_card(kwargs["device"]):
            kwargs["device"] = STAND_IN
        return make_wrapper(cls, *args, **kwargs)

    def trace_call(mode: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """`make_fx` really runs an operation on small constants."""
        return trace(mode, op, types, args, _with_device(kwargs or {}, _for_torch))

    def fake_call(mode: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """A constant that moves to the card is one no longer, since its real copy would be on the host."""
        return run_fake(mode, op, types, args, _with_device(kwargs or {}, _for_python))

    def add_node(
        graph: Any, op: str, target: Any, args: Any = None, kwargs: Any = None, *rest: Any, **named: Any
    ) -> Any:
        return create_node(graph, op, target, args, kwargs and _with_device(kwargs, _for_python), *rest, **named)

    answers = {"is_cuda": _answer("is_cuda", True), "is_cpu": _answer("is_cpu", False)}
    methods = {"get_device": _get_device, "new_tensor": _new_tensor, "cuda": _cuda}
    with (
        patched(fake_tensor, init_gpu_context=lambda *args: None),
        patched(
            fake_tensor, _DISPATCH_META_HANDLERS={**handlers, _ASK_DEVICE: lambda args: _for_torch(device_of(args))}
        ),
        patched(fake_tensor.FakeTensorMode, avoid_device_init=True, dispatch=fake_call),
        patched(FakeTensor, __new__=staticmethod(new_fake), __torch_dispatch__=classmethod(dispatch_fake)),
        patched(FakeTensor, **answers, **methods, to=_moving(FakeTensor.to)),
        patched(
            FunctionalTensor, **answers, **methods, to=_moving(FunctionalTensor.to), device=_answer("device", DEVICE)
        ),
        patched(meta_utils.MetaTensorDescriber, describe_tensor=describe_tensor),
        patched(ProxyTorchDispatchMode, __torch_dispatch__=trace_call),
        patched(torch.fx.Graph, create_node=add_node),
        patched(CrossRefFakeMode, __torch_dispatch__=compare_with_real),
        patched(torch.Tensor, _make_wrapper_subclass=staticmethod(new_wrapper)),
    ):
        yield


def _for_torch(device: Any) -> Any:
    names_gpu = type(device) is int or (isinstance(device, str | torch.device) and torch.device(device).type == "cuda")
    return STAND_IN if names_gpu else device


def _for_python(device: Any) -> Any:
    return DEVICE if isinstance(device, torch.device) and device == STAND_IN else device


def _with_device(kwargs: dict[str, Any], translate: Callable[[Any], Any]) -> dict[str, Any]:
    return {**kwargs, "device": translate(kwargs["device"])} if "device" in kwargs else kwargs


def _answer(name: str, on_card: object) -> property:
    return property(lambda tensor: on_card if is_on_card(tensor) else getattr(_Tensor, name).__get__(tensor))


def _get_device(tensor: torch.Tensor) -> int:
    return 0 if is_on_card(tensor) else -1


def _new_tensor(tensor: torch.Tensor, data: Any, **options: Any) -> Any:
    """Torch moves data only to what it knows is no CPU."""
    return _Tensor.new_tensor(tensor, data, **{**options, "device": options.get("device") or tensor.device})


def _moving(to: Callable[..., Any]) -> Callable[..., Any]:
    def moved(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return to(tensor, *map(_for_torch, args[:1]), *args[1:], **_with_device(kwargs, _for_torch))

    return moved


def _cuda(tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    return tensor.to(STAND_IN, non_blocking=non_blocking, **options)
