"""Triton's autotuner. Each test makes its own tuner, since only the first call for a key is timed."""

import pytest
import torch
import triton
import triton.language as tl

SIZE = 128
IS_3_6 = triton.__version__.startswith("3.6")


def tuned(kernel, key=(), configs=None, **options):
    configs = configs or [triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 64})]
    return triton.autotune(configs, key=list(key), **options)(kernel)


def over(size):
    return lambda meta: (triton.cdiv(size, meta["BLOCK"]),)


def zeros(size=SIZE):
    return torch.zeros(size, device="cuda")


@triton.jit
def bump(x, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at) + 1)


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    tl.atomic_add(out, tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))))


@triton.jit
def fill(x, n, BLOCK: tl.constexpr):
    tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), BLOCK)


@pytest.mark.bug("autotune-side-effect")
def test_timing_repeats_an_update_in_place():
    tuned(bump)[over(SIZE)](x := zeros())
    assert (x == 1).all()


@pytest.mark.bug("autotune-side-effect")
def test_timing_repeats_an_accumulation():
    tuned(total)[over(SIZE)](zeros() + 1, out := zeros(1))
    assert out.item() == SIZE


@pytest.mark.bug("autotune-side-effect")
def test_timing_repeats_a_small_step_past_any_tolerance():
    tuned(bump)[over(SIZE)](x := zeros() + 1000)
    torch.testing.assert_close(x, zeros() + 1001, rtol=5e-3, atol=0)


@pytest.mark.bug("autotune-side-effect")
def test_restoring_another_argument_does_not_help():
    tuned(total, restore_value=["x"])[over(SIZE)](zeros() + 1, out := zeros(1))
    assert out.item() == SIZE


@pytest.mark.bug("autotune-side-effect")
def test_reset_to_zero_wipes_what_the_tensor_held():
    tuned(total, reset_to_zero=["out"])[over(SIZE)](zeros() + 1, out := zeros(1) + 5)
    assert out.item() == SIZE + 5


@pytest.mark.bug("autotune-side-effect")
def test_each_new_key_is_timed():
    kernel = tuned(bump)
    kernel[over(SIZE)](zeros())
    kernel[over(SIZE)](x := zeros().double())
    assert (x == 1).all()


@pytest.mark.bug("out-of-bounds", shows=False)
def test_timing_runs_a_counter_past_its_list():
    @triton.jit
    def append(count, items, BLOCK: tl.constexpr):
        tl.store(items + tl.atomic_add(count, 1), 1.0)

    tuned(append)[(4,)](zeros(1).int(), zeros(4))


def test_a_later_call_is_not_timed():
    kernel = tuned(bump)
    kernel[over(SIZE)](x := zeros())
    before = x.clone()
    kernel[over(SIZE)](x)
    assert (before > 1).all() and torch.equal(x, before + 1)


def test_restore_value_undoes_the_timing():
    tuned(bump, restore_value=["x"])[over(SIZE)](x := zeros() + 3)
    assert (x == 4).all()


def test_reset_to_zero_acts_only_when_a_call_is_timed():
    kernel, out = tuned(total, reset_to_zero=["out"]), zeros(1)
    for calls in (1, 2):
        kernel[over(SIZE)](zeros() + 1, out)
        assert out.item() == calls * SIZE


def test_hooks_of_the_tuner_may_undo_the_timing():
    saved = []

    def save(args, reset_only=False):
        saved[:] = [args["x"].clone()]

    kernel = tuned(bump, pre_hook=save, post_hook=lambda args, exception: args["x"].copy_(saved[0]))
    kernel[over(SIZE)](x := zeros() + 3)
    assert (x == 4).all()


def test_the_hook_of_a_config_runs_before_every_launch():
    configs = [triton.Config({"BLOCK": block}, pre_hook=lambda args: args["out"].zero_()) for block in (128, 64)]
    kernel, out = tuned(total, configs=configs), zeros(1) + 5
    for _ in range(2):
        kernel[over(SIZE)](zeros() + 1, out)
        assert out.item() == SIZE


def test_an_idempotent_update_needs_no_restoring():
    @triton.jit
    def clamp(x, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + at, tl.maximum(tl.load(x + at), 0))

    tuned(clamp)[over(SIZE)](x := zeros() - 1)
    assert (x == 0).all()


def test_scratch_that_reaches_no_result_needs_no_restoring():
    @triton.jit
    def counting(x, launches, BLOCK: tl.constexpr):
        tl.atomic_add(launches, 1)
        tl.store(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 1.0)

    tuned(counting)[over(SIZE)](x := zeros(), zeros(1))
    assert (x == 1).all()


def test_a_single_config_is_not_timed():
    kernel = tuned(bump, configs=[triton.Config({"BLOCK": 64})])
    kernel[over(SIZE)](x := zeros())
    assert (x == 1).all() and not kernel.cache and kernel.best_config is kernel.configs[0]


def test_only_release_3_6_times_a_config_that_pruning_leaves_alone():
    tuned(bump, prune_configs_by={"early_config_prune": lambda configs, *_, **__: configs[:1]})[over(SIZE)](
        x := zeros()
    )
    assert (x > 1).all() if IS_3_6 else (x == 1).all()


def largest_that_divides(configs, args, **kwargs):
    return [config for config in configs if args["n"] % config.kwargs["BLOCK"] == 0][:1]


def test_configs_are_pruned_once_for_each_key():
    calls = []

    def prune(configs, args, **kwargs):
        calls.append(args["n"])
        return largest_that_divides(configs, args)

    kernel = tuned(fill, ["n"], prune_configs_by={"early_config_prune": prune})
    for n in (128, 64, 128, 64):
        kernel[over(n)](x := zeros(n), n)
        assert (x == n).all()
    assert calls == [128, 64]


def test_pruning_by_an_argument_outside_the_key_keeps_the_first_choice():
    kernel = tuned(fill, prune_configs_by={"early_config_prune": largest_that_divides})
    for n in (64, 128):
        kernel[over(n)](x := zeros(n), n)
        assert (x == 64).all()


@pytest.mark.bug("out-of-bounds", shows=False)
def test_the_first_choice_may_not_fit_a_later_call():
    kernel = tuned(fill, prune_configs_by={"early_config_prune": largest_that_divides})
    for n in (128, 64):
        kernel[over(n)](zeros(n), n)


def test_the_cache_has_the_choice_for_each_key_and_type():
    kernel = tuned(fill, ["n"])
    kernel[over(SIZE)](x := zeros(), SIZE)
    assert kernel.cache == {(SIZE, "torch.float32"): kernel.best_config}
    assert (x == kernel.best_config.kwargs["BLOCK"]).all()
    assert list(kernel.configs_timings) == kernel.configs and kernel.bench_time >= 0
    assert min(kernel.configs_timings, key=kernel.configs_timings.get) == kernel.best_config


def test_a_config_in_the_cache_is_taken_with_no_timing():
    kernel = tuned(bump)
    kernel.cache["torch.float32",] = config = triton.Config({"BLOCK": 32})
    kernel[over(SIZE)](x := zeros())
    assert (x == 1).all() and kernel.best_config is config


def test_clearing_the_cache_tunes_again():
    kernel = tuned(fill, prune_configs_by={"early_config_prune": largest_that_divides})
    for n in (64, 128):
        kernel.cache.clear()
        kernel[over(n)](x := zeros(n), n)
        assert (x == n).all()


def test_a_config_that_the_card_refuses_is_passed_over():
    configs = [triton.Config({"BLOCK": 128}, num_warps=64), triton.Config({"BLOCK": 64})]
    kernel = tuned(fill, configs=configs)
    kernel[over(SIZE)](x := zeros(), SIZE)
    assert (x == 64).all() and list(kernel.cache.values()) == configs[1:]


def test_warmup_compiles_every_config_and_chooses_none():
    kernel, x = tuned(bump), zeros()
    assert len({each.hash for each in kernel.warmup(x, grid=(1,))}) == 2
    assert not kernel.cache and (x == 0).all()


def test_heuristics_inside_see_the_config_and_those_outside_are_part_of_the_key():
    @triton.heuristics({"IS_SMALL": lambda args: args["n"] < 100})
    @triton.autotune([triton.Config({"BLOCK": 32}), triton.Config({"BLOCK": 64})], key=["IS_SMALL"])
    @triton.heuristics({"TWICE": lambda args: 2 * args["BLOCK"]})
    @triton.jit
    def ratio(x, n, IS_SMALL: tl.constexpr, BLOCK: tl.constexpr, TWICE: tl.constexpr):
        tl.store(x, TWICE // BLOCK + IS_SMALL)

    for n, expected in ((50, 3), (200, 2), (60, 3)):
        ratio[(1,)](x := zeros(1), n)
        assert x.item() == expected
    assert [key[0] for key in ratio.fn.cache] == [True, False]


class Preloading(triton.runtime.Autotuner):
    def run(self, *args, **kwargs):
        self.cache.setdefault(("torch.float32",), triton.Config({"BLOCK": 32}))
        return super().run(*args, **kwargs)


class Timing(triton.runtime.Autotuner):
    def run(self, *args, **kwargs):
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        if not self.cache:
            times = {config: self._bench(*args, config=config, **kwargs) for config in self.prune_configs(kwargs)}
            self.cache[()] = min(times, key=times.get)
        self.chosen = self.cache[()]
        return self.fn.run(*args, **kwargs, **self.chosen.all_kwargs())


def tuned_by(subclass, kernel, restore_value=None):
    return subclass(kernel, kernel.arg_names, tuned(kernel).configs, [], None, restore_value)


def test_a_subclass_may_fill_the_cache():
    tuned_by(Preloading, fill)[over(SIZE)](x := zeros(), SIZE)
    assert (x == 32).all()


def test_a_subclass_may_time_by_itself():
    kernel, x = tuned_by(Timing, bump, restore_value=["x"]), zeros()
    for calls in (1, 2):
        kernel[over(SIZE)](x)
        assert (x == calls).all() and kernel.chosen in kernel.configs


@pytest.mark.bug("autotune-side-effect")
def test_the_timing_of_a_subclass_repeats_an_update_too():
    tuned_by(Timing, bump)[over(SIZE)](x := zeros())
    assert (x == 1).all()
