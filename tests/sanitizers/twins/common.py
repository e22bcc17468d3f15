"""Every twin's kernel takes three pointers and a size, so that one launcher serves them all."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from flydsl._mlir.dialects import llvm

import irguard
from irguard import Case

ELEMENTS = {torch.float32: fx.Float32, torch.int32: fx.Int32, torch.bfloat16: fx.BFloat16}

twins = irguard.suite(archs=["gfx950"], configs={"faulty": {"faulty": True}, "fixed": {"faulty": False}})


def case(kernel, x, y, out, n=0, *, grid=1, block=64, name="case", **options):
    @flyc.jit
    def launcher(x: fx.Pointer, y: fx.Pointer, out: fx.Pointer, n: fx.Int32, groups: fx.Int32):
        kernel(x, y, out, n).launch(grid=(groups, 1, 1), block=(block, 1, 1))

    def launch(x, y, out):
        launcher(*[flyc.from_c_void_p(ELEMENTS[t.dtype], t.data_ptr()) for t in (x, y, out)], n, grid)

    return Case(name, {"x": x, "y": y, "out": out}, launch, **options)


def unused():
    return irguard.Input((1,), torch.float32)


def shared(allocator, element, count):
    return allocator.allocate(fx.Array[element, count, 16]).peek().ptr


def put(pointer, index, value):
    (pointer + index).store(value)  # put


def aligned(pointer, alignment):
    return fx.recast_iter(fx.PointerType.get(pointer.element_type.ir_type, pointer.memspace, alignment), pointer)


def atomic_load(pointer, ordering, scope="agent"):
    order = getattr(llvm.AtomicOrdering, ordering)
    return fx.Int32(llvm.load(fx.Int32.ir_type, fx.to_llvm_ptr(pointer), alignment=4, ordering=order, syncscope=scope))


def atomic_store(pointer, value, ordering, scope="agent"):
    order = getattr(llvm.AtomicOrdering, ordering)
    llvm.store(fx.Int32(value).ir_value(), fx.to_llvm_ptr(pointer), alignment=4, ordering=order, syncscope=scope)


def atomic_increment(pointer, ordering):
    order, one = getattr(llvm.AtomicOrdering, ordering), fx.Int32(1).ir_value()
    return fx.Int32(llvm.atomicrmw(llvm.AtomicBinOp.add, fx.to_llvm_ptr(pointer), one, order, syncscope="agent"))


def assembly(text):
    llvm.inline_asm(None, [], text, "", has_side_effects=True)


def atomic_fadd(pointer, value):
    order = llvm.AtomicOrdering.monotonic
    llvm.atomicrmw(
        llvm.AtomicBinOp.fadd, fx.to_llvm_ptr(pointer), value.ir_value(), order, syncscope="agent", alignment=4
    )


def copy_unseen(descriptor, destination, offset):
    """A dword a lane into LDS, in the form that the compiler leaves the kernel to wait for."""
    numbers = [fx.Int32(number).ir_value() for number in (4, offset, 0, 0, 0)]
    name = "llvm.amdgcn.raw.ptr.buffer.load.async.lds"
    llvm.call_intrinsic(None, name, [descriptor, fx.to_llvm_ptr(destination), *numbers], [], [])


def dispatch_id():
    return fx.Int32(fx.Int64(llvm.call_intrinsic(fx.Int64.ir_type, "llvm.amdgcn.dispatch.id", [], [], [])))
