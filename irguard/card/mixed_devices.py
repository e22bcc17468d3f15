"""Refuses a torch operation on both host and device tensors, as torch does on a card.

Autograd and torch's internals make tensors that no torch function returns, so being placed or not proves nothing. A
storage gets a side only where the program's own calls settle it, and only two settled sides can clash.
"""

import enum
import functools
import inspect
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _functorch as functorch
from torch._ops import OpOverload, OpOverloadPacket
from torch.utils._device import _device_constructors

from irguard.card.fake_tensors import STAND_IN
from irguard.card.storage_index import memory
from irguard.card.tape import tensors_in

CPU = torch.device("cpu")
"""The one object that surely means the host. Any other may be the `.device` of a tensor whose side is not known."""
_MIXED = "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
_INDICES = "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
_KEY = "irguard_side"
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_TAKE_BOTH = """
    copy to type_as new_tensor view_as reshape_as expand_as resize_as is_same_size is_set_to result_type set
    broadcast_tensors atleast_1d atleast_2d atleast_3d tensor_split bernoulli index foreach_copy sparse_coo_tensor
    new module_load quantize_per_channel
    ctc_loss pack_padded_sequence pad_packed_sequence lstm gru rnn_tanh rnn_relu has_compatible_shallow_copy_type
""".split()  # noqa: SIM905
_TAKE_LISTS_OF_BOTH = ("fused_", "amp_", "nested_", "use_cudnn_")
_TAKE_NO_SCALARS = ("cat", "concat", "concatenate", "stack", "hstack", "vstack", "dstack", "column_stack", "equal")
_FROM_NUMBERS = {
    getattr(torch, name)
    for name in ("arange", "empty", "eye", "full", "ones", "rand", "randint", "randn", "randperm", "zeros")
}
FROM_HOST_DATA = (torch.tensor, torch.as_tensor, torch.asarray)


class DeviceSide(enum.IntEnum):
    """Every operation makes a set of these, and an integer's hash is the quickest."""

    HOST = enum.auto()
    DEVICE = enum.auto()


class _Rule(enum.Enum):
    """Which tensors may be on another side than the rest."""

    ANY = enum.auto()
    NONE = enum.auto()
    HOST_SCALARS = enum.auto()
    """In elementwise operations: host tensors with no dimensions, unless they are written."""
    NUMBERS = enum.auto()
    """Those that torch can take as a number, such as a size."""
    HOST_INDICES = enum.auto()
    PUT = enum.auto()
    """In `index_put`: the indices, and a single value."""
    EACH = enum.auto()
    """In `torch._foreach_*`: as `HOST_SCALARS`, among the tensors at one place of the lists."""


def side_named(device: Any) -> DeviceSide | None:
    if isinstance(device, int) or (type := torch.device(device).type) == "cuda" or device == STAND_IN:
        return DeviceSide.DEVICE
    return DeviceSide.HOST if type == "cpu" and (isinstance(device, str) or device is CPU) else None


def side_of(tensor: torch.Tensor) -> DeviceSide | None:
    if (storage := _storage(tensor)) is None:
        return None
    side: DeviceSide | None = vars(storage).get(_KEY)
    return None if side is DeviceSide.HOST and storage._cdata in memory.live else side


def settle(result: Any, side: DeviceSide, operands: Sequence[Any] = ()) -> None:
    """Give the new storages among the results a side."""
    for tensor in tensors_in(result):
        if (storage := _storage(tensor)) is None or _KEY in vars(storage):
            continue
        if storage not in map(_storage, operands):
            vars(storage)[_KEY] = side


def unsettle(tensor: torch.Tensor) -> None:
    if (storage := _storage(tensor)) is not None:
        vars(storage)[_KEY] = None


def takes_only_numbers(constructor: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Whether any tensors among its arguments are read as numbers, and so do not choose the result's device."""
    if constructor in FROM_HOST_DATA:
        return bool(args) and isinstance(args[0], list | tuple)
    return constructor in _FROM_NUMBERS and kwargs.get("out") is None


def check(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> DeviceSide | None:
    """Raise what torch would. Otherwise give the side of the results, if the operands settle it."""
    rule, name = _rule_of(func)
    if rule is _Rule.ANY:
        return None
    if rule is _Rule.HOST_INDICES:
        return _check_indexing(*args)
    if rule is _Rule.PUT:
        values = tensors_in(args[2:3] or kwargs.get("values"))
        _refuse_both_sides([*tensors_in(args[:1]), *(it for it in values if it.numel() > 1)], _MIXED)
        return None
    is_in_place = name.endswith("_") and not name.startswith("__")
    if rule is _Rule.EACH:
        for row in zip(*filter(None, (tensors_in(it) for it in args if isinstance(it, list | tuple))), strict=False):
            written = row[:1] if is_in_place else ()
            _refuse_both_sides([*written, *(it for it in row if not _is_host_scalar(it))], _MIXED)
        return None
    tensors = tensors_in((args, {key: it for key, it in kwargs.items() if key != "alpha"}) if kwargs else args)
    sides = set(map(side_of, tensors))
    if len(sides) > 1:
        bound = [*tensors[:is_in_place], *tensors_in(kwargs.get("out"))]
        arguments: list[tuple[int | str, Any]] = [*enumerate(args), *kwargs.items()]
        for parameter, argument in arguments:
            if parameter != "alpha":
                bound += [it for it in tensors_in(argument) if not _may_differ(it, func, parameter)]
        _refuse_both_sides(bound, _MIXED)
        sides = set(map(side_of, bound))
    if DeviceSide.DEVICE in sides and DeviceSide.HOST not in sides:
        return DeviceSide.DEVICE
    return DeviceSide.HOST if sides == {DeviceSide.HOST} else None


def check_generator(func: Any, generator: Any, side: DeviceSide | None, operands: Sequence[Any]) -> None:
    """`side` is that of the results, if it is known."""
    if side is None and operands and _rule_of(func)[1].startswith("bernoulli"):
        side = side_of(operands[0])
    expected = "cuda" if side is DeviceSide.DEVICE else "cpu"
    if side is not None and isinstance(generator, torch.Generator) and generator.device.type != expected:
        raise RuntimeError(f"Expected a '{expected}' device type for generator but found '{generator.device.type}'")


def _may_differ(tensor: torch.Tensor, func: Any, parameter: int | str) -> bool:
    rule, name = _rule_of(func)
    if rule is _Rule.NONE:
        return tensor.numel() == 0
    if rule is _Rule.HOST_SCALARS or (name.startswith("masked_fill") and tensor.dim() == 0):
        return _is_host_scalar(tensor)
    if tensor.is_floating_point() or parameter in _tensor_parameters(func):
        return tensor.dim() == 0
    # Python code can read any integer tensor as a list of numbers, as `tensordot` does its `dims`.
    return tensor.numel() == 1 or inspect.isfunction(func)


def _is_host_scalar(tensor: torch.Tensor) -> bool:
    return tensor.dim() == 0 and side_of(tensor) is not DeviceSide.DEVICE


@functools.lru_cache(maxsize=4096)
def _tensor_parameters(func: Any) -> set[int | str]:
    """The places and the names of the parameters that take tensors and no numbers, in every overload."""
    signatures = []
    if inspect.isfunction(func):
        signatures = [[(each.name, str(each.annotation)) for each in inspect.signature(func).parameters.values()]]
    elif isinstance(packet := getattr(torch.ops.aten, _rule_of(func)[1], None), OpOverloadPacket):
        schemas = [getattr(packet, each)._schema for each in packet.overloads()]
        signatures = [[(it.name, str(it.type)) for it in each.arguments if not it.kwarg_only] for each in schemas]
    tensors, others = set[int | str](), set[int | str]()
    for signature in signatures:
        for place, (name, type) in enumerate(signature):
            (tensors if "Tensor" in type and "int" not in type else others).update((place, name))
    return tensors - others


def _check_indexing(tensor: torch.Tensor, index: Any, value: Any = None) -> DeviceSide | None:
    """An index with no dimensions is a number. With only those and slices, an assignment is a `copy_`."""
    indices, side = [each for each in tensors_in(index) if each.dim()], side_of(tensor)
    if indices and value is None and side is DeviceSide.HOST:
        _refuse_both_sides([tensor, *indices], _INDICES)
    elif indices and isinstance(value, torch.Tensor) and value.numel() > 1:
        _refuse_both_sides([tensor, value], _MIXED)
    return side


def _refuse_both_sides(tensors: Sequence[torch.Tensor], message: str) -> None:
    # `torch.asarray` can make what seems a new host tensor over a device tensor's bytes.
    on_host = (it for it in tensors if side_of(it) is DeviceSide.HOST and memory.find(it.data_ptr()) is None)
    if DeviceSide.DEVICE in map(side_of, tensors) and next(on_host, None) is not None:
        raise RuntimeError(message)


@functools.lru_cache(maxsize=4096)
def _rule_of(func: Any) -> tuple[_Rule, str]:
    """With the function's name. Only torch's own have a rule: a project's operator may take what it likes."""
    if isinstance(func, OpOverload | OpOverloadPacket):
        namespace, name, *_ = str(func).split(".")
        is_torchs = namespace == "aten"
    else:
        name, module = getattr(func, "__name__", ""), getattr(func, "__module__", None) or "torch"
        is_torchs = module.partition(".")[0] == "torch"
    stem = name.strip("_")
    if not is_torchs or stem in _TAKE_BOTH or stem.startswith(_TAKE_LISTS_OF_BOTH) or func in _device_constructors():
        return _Rule.ANY, name
    if stem in ("getitem", "setitem"):
        return _Rule.HOST_INDICES, name
    if stem == "index_put":
        return _Rule.PUT, name
    if stem.startswith("foreach_"):
        return _Rule.EACH, name
    if name.startswith("__"):
        is_operator = stem in ("get", "rdiv") or hasattr(operator, name) or hasattr(operator, f"__{name[3:]}")
        return _Rule.HOST_SCALARS if is_operator else _Rule.ANY, name
    if stem in _TAKE_NO_SCALARS:
        return _Rule.NONE, name
    if not isinstance(packet := getattr(torch.ops.aten, name, None), OpOverloadPacket):
        return _Rule.ANY if stem in ("backward", "grad", "apply", "map") else _Rule.NUMBERS, name
    is_pointwise = any(torch.Tag.pointwise in getattr(packet, each).tags for each in packet.overloads())
    return _Rule.HOST_SCALARS if is_pointwise and "fill" not in stem else _Rule.NUMBERS, name


def _storage(tensor: Any) -> torch.UntypedStorage | None:
    if (
        type(tensor) not in _PLAIN
        or tensor.layout is not torch.strided
        or functorch.is_functorch_wrapped_tensor(tensor)
    ):
        return None
    return None if tensor.is_meta else tensor.untyped_storage()
