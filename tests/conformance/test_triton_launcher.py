"""Triton's driver, its launcher, and the compiled kernels that they load."""

import base64
import contextvars

import pytest
import torch
import triton
import triton.language as tl
from triton.runtime.errors import OutOfResources

IS_3_6 = triton.__version__.startswith("3.6")


def driver():
    return triton.runtime.driver.active


def properties():
    return driver().utils.get_device_properties(0)


def zeros(size=1, dtype=torch.float32):
    return torch.zeros(size, device="cuda", dtype=dtype)


@triton.jit
def mark(x):
    tl.store(x + tl.program_id(0), 1.0)


@triton.jit
def copy_if(x, source, is_wanted):
    if is_wanted:
        tl.store(x, tl.load(source))


@triton.jit
def put(x, value, SCALE: tl.constexpr):
    tl.store(x, value * SCALE)


def test_a_host_tensor_is_refused_even_if_the_kernel_leaves_it_alone():
    with pytest.raises(ValueError, match=r"cannot be accessed from Triton \(cpu tensor\?\)"):
        copy_if[(1,)](zeros(), torch.ones(1), 0)


def test_a_host_tensor_is_refused_even_with_an_empty_grid():
    with pytest.raises(ValueError, match="cpu tensor"):
        mark[(0,)](torch.ones(1))


@pytest.mark.bug("illegal-launch")
def test_a_host_tensor_that_nobody_expects():
    copy_if[(1,)](zeros(), torch.ones(1), 0)


def test_pinned_host_memory_is_reached():
    copy_if[(1,)](x := zeros(), torch.ones(1).pin_memory(), 2)
    assert x.item() == 1


@pytest.mark.parametrize("device", ["cpu", "cuda", "meta"])
def test_an_empty_tensor_is_a_null_pointer(device):
    copy_if[(1,)](zeros(), torch.ones(4, device=device)[4:], 0)


def test_a_compiled_kernel_takes_none_and_any_integer_as_a_pointer():
    x, source, on_host = zeros(), zeros() + 3, torch.ones(1)
    compiled = copy_if[(1,)](x, source, 0)
    for unused in (None, 0, on_host.data_ptr()):
        compiled[1, 1, 1](x, unused, 0)
    compiled[1, 1, 1](x.data_ptr(), source.data_ptr(), 2)
    assert x.item() == 3
    with pytest.raises(TypeError, match="data_ptr"):
        compiled[1, 1, 1](x, 1.5, 0)


def test_a_reinterpreted_tensor_is_a_pointer():
    mark[(1,)](triton.reinterpret(x := zeros(dtype=torch.int32), tl.float32))
    assert x.view(torch.float32).item() == 1


@pytest.mark.parametrize("grid", [(0,), (1, 0), (4, 4, 0)])
def test_an_empty_grid_runs_nothing(grid):
    mark[grid](x := zeros(4))
    assert (x == 0).all()


@pytest.mark.parametrize(("grid", "error"), [((1.0,), TypeError), ((1 << 31,), OverflowError)])
def test_a_grid_is_of_32_bit_integers(grid, error):
    with pytest.raises(error):
        mark[grid](zeros())


@pytest.mark.bug("illegal-launch")
def test_a_negative_grid():
    mark[(-1,)](zeros())


@pytest.mark.bug("illegal-launch")
def test_a_cooperative_grid_larger_than_the_card_holds():
    mark[(20_000,)](zeros(20_000), launch_cooperative_grid=True)


@pytest.mark.bug("illegal-launch")
def test_large_workgroups_fill_the_card_sooner():
    groups = 3 * properties()["multiprocessor_count"]
    mark[(groups,)](zeros(groups), num_warps=1024 // properties()["warpSize"], launch_cooperative_grid=True)


def test_a_cooperative_grid_may_fill_the_card():
    groups = 2 * properties()["multiprocessor_count"]
    mark[(groups,)](x := zeros(groups), num_warps=1024 // properties()["warpSize"], launch_cooperative_grid=True)
    assert (x == 1).all()


def test_the_workgroups_of_a_cooperative_grid_may_wait_for_each_other():
    @triton.jit
    def meet(arrived, seen):
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < tl.num_programs(0):
            pass
        tl.store(seen + tl.program_id(0), 1.0)

    groups = properties()["multiprocessor_count"]
    meet[(groups,)](zeros(dtype=torch.int32), seen := zeros(groups), num_warps=1, launch_cooperative_grid=True)
    assert (seen == 1).all()


@triton.jit
def assuming(x, stride):
    tl.assume(stride > 0)
    tl.store(x, tl.where(stride > 0, 1.0, 2.0))


def test_a_true_assumption():
    assuming[(1,)](x := zeros(), 5)
    assert x.item() == 1


@pytest.mark.bug("undefined-value")
def test_the_compiler_relies_on_a_false_assumption():
    assuming[(1,)](x := zeros(), -5)
    assert x.item() == 2


def test_too_many_threads():
    with pytest.raises(OutOfResources, match="threads"):
        mark[(1,)](zeros(), num_warps=2048 // properties()["warpSize"])


def test_too_much_shared_memory():
    @triton.jit
    def shuffle(x, places, SIZE: tl.constexpr):
        at = tl.arange(0, SIZE)
        tl.store(x + at, tl.gather(tl.load(x + at), tl.load(places + at), 0))

    size = triton.next_power_of_2(properties()["max_shared_mem"] + 1) // 8
    for _ in range(2):
        with pytest.raises(OutOfResources, match="shared memory") as raised:
            shuffle[(1,)](zeros(size, torch.float64), zeros(size, torch.int32), size, num_warps=16)
        assert raised.value.limit == properties()["max_shared_mem"]


def test_the_device_properties_are_torchs():
    ours, torchs = properties(), torch.cuda.get_device_properties(0)
    assert all(ours[key] > 0 for key in ("max_shared_mem", "max_num_regs", "sm_clock_rate", "mem_clock_rate"))
    assert (ours["multiprocessor_count"], ours["warpSize"]) == (torchs.multi_processor_count, torchs.warp_size)
    assert triton.testing.get_dram_gbps() > 0


@pytest.mark.on("gfx")
def test_the_device_properties_that_only_hip_has():
    ours, torchs = properties(), torch.cuda.get_device_properties(0)
    assert (ours["arch"], ours["max_threads_per_sm"]) == (torchs.gcnArchName, torchs.max_threads_per_multi_processor)
    assert driver().get_current_target().arch == ours["arch"].partition(":")[0]
    assert IS_3_6 or ours["cooperativeLaunch"]


def test_the_current_device_is_an_ordinary_key():
    compiled = mark[(1,)](zeros())
    assert {0: "first"}[driver().get_current_device()] == "first"
    assert compiled in mark.device_caches[0][0].values()


def test_the_drivers_other_answers():
    assert driver() is triton.runtime.driver.default and driver().is_active()
    assert driver().get_active_torch_device() == zeros().device
    assert driver().map_python_to_cpp_type("i32") == "int32_t"
    assert driver().get_empty_cache_for_benchmark().zero_().is_cuda
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        assert driver().get_current_stream(0) == stream.cuda_stream


def test_warmup_compiles_and_runs_nothing():
    compiled = put.warmup(x := zeros(), 2, 3, grid=(1,), num_warps=2)
    assert x.item() == 0 and not hasattr(compiled, "n_regs")
    compiled._init_handles()
    assert compiled.n_regs > 0 and compiled.n_spills == 0
    assert compiled.n_max_threads >= 2 * properties()["warpSize"]
    assert (compiled.name, compiled.metadata.num_warps, compiled.metadata.shared) == ("put", 2, 0)
    assert {"ttir", "ttgir", "llir"} < compiled.asm.keys()
    assert put.warmup(torch.float32, 2, 3, grid=(1,), num_warps=2).name == "put"
    compiled[1, 1, 1](x, 5, 3)
    assert x.item() == 15


def test_a_kernel_that_is_compiled_from_its_source_can_be_launched():
    triton.compile(triton.compiler.ASTSource(mark, {"x": "*fp32"}))[2, 1, 1](x := zeros(2))
    assert (x == 1).all()


@pytest.mark.parametrize(("args", "error"), [((2,), TypeError), ((2, 3, 4), TypeError), ((1 << 31, 3), OverflowError)])
def test_release_3_6_checks_the_arguments_of_a_compiled_kernel(args, error):
    compiled = put[(1,)](x := zeros(), 2, 3)
    if IS_3_6:
        with pytest.raises(error):
            compiled[1, 1, 1](x, *args)
    assert x.item() == 6


def test_hooks_see_one_load_and_every_launch():
    @triton.jit(launch_metadata=lambda grid, kernel, args: {"n": args["n"]})
    def hooked(x, n):
        tl.store(x, n)

    seen, knobs = [], triton.knobs.runtime
    hooks = {
        knobs.kernel_load_end_hook: lambda module, function, name, *_: seen.append(f"load {name}"),
        knobs.launch_enter_hook: lambda metadata: seen.append("enter {name} {n}".format(**metadata.get())),
        knobs.launch_exit_hook: lambda metadata: seen.append("exit"),
    }
    for chain, hook in hooks.items():
        chain.add(hook)
    try:
        for groups, n in ((1, 2), (0, 3)):
            hooked[(groups,)](zeros(), n)
    finally:
        for chain, hook in hooks.items():
            chain.remove(hook)
    assert seen == ["load hooked", "enter hooked 2", "exit", "enter hooked 3", "exit"]


@pytest.mark.parametrize("name", ["do_bench", "do_bench_cudagraph"])
def test_a_benchmark_repeats_its_function_and_gives_times(name):
    @triton.jit
    def count(x):
        tl.store(x, tl.load(x) + 1)

    bench, x = getattr(triton.testing, name), zeros()
    torch.cuda.synchronize()
    low, high = bench(lambda: count[(1,)](x), rep=2, quantiles=[0.2, 0.8])
    assert 0 < low <= high and x.item() > 7


def test_a_descriptor_that_a_kernel_makes_may_need_the_allocator():
    @triton.jit
    def double(x):
        tiles = tl.make_tensor_descriptor(x, [16, 16], [16, 1], [16, 16])
        tiles.store([0, 0], 2 * tiles.load([0, 0]))

    def launch():
        triton.set_allocator(lambda size, alignment, stream: sizes.append(size) or zeros(size, torch.int8))
        return double[(1,)](x)

    x, sizes = zeros(256) + 1, []
    compiled = contextvars.copy_context().run(launch)
    assert (x == 2).all() and sum(sizes) == getattr(compiled.metadata, "global_scratch_size", 0)


def test_an_override_is_found_under_the_name_of_the_dump(tmp_path):
    @triton.jit
    def constant(x):
        tl.store(x, 7.0)

    knobs, x = triton.knobs, zeros()
    with knobs.cache.scope(), knobs.compilation.scope():
        knobs.cache.dump_dir = knobs.cache.override_dir = str(tmp_path)
        knobs.compilation.always_compile = knobs.compilation.dump_ir = True
        source = constant.warmup(x, grid=(1,)).src
        (folder,) = tmp_path.iterdir()
        assert folder.name == base64.b32encode(bytes.fromhex(source.hash())).decode().rstrip("=")
        edited = (folder / "constant.ttir").read_text().replace("7.000000e+00", "9.000000e+00")
        for file in folder.iterdir():
            file.unlink()
        (folder / "constant.ttir").write_text(edited)
        knobs.compilation.dump_ir, knobs.compilation.override = False, True
        constant.device_caches.clear()
        constant[(1,)](x)
    assert x.item() == 9
