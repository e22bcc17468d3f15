"""`illegal-launch`: sizes that the card, or the kernel's own bounds, refuse. Every device asks before it launches."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from irguard.findings import Finding, Frame, Kind, LaunchError
from irguard.ir import ParseError
from irguard.ir.bounds import LaunchBounds, launch_bounds
from irguard.kernel.decoded import load_module
from irguard.kernel.vendors import vendor_of
from irguard.model import Launch, Target

_MOST_THREADS = 1024
_MOST_WORKGROUPS = (2**31 - 1, 65535, 65535)


def admitted(launch: Launch, target: Target) -> Launch:
    """The launch as the card runs it, which is in clusters if the kernel was compiled for them."""
    bounds = launch_bounds(launch.program.device_ir, launch.kernel)
    launch = replace(launch, cluster=launch.cluster or bounds.cluster)
    for subject, rule in (*_card_refuses(launch, target), *_kernel_refuses(launch, bounds)):
        raise refusal(launch, subject, rule)
    return launch


def refusal(launch: Launch, subject: str, rule: str) -> LaunchError:
    """`subject` is the field of the launch that breaks the rule."""
    file, line = _first_line(launch) or (None, None)
    message = f"launch of `{launch.kernel}` with the {subject} {getattr(launch, subject)}\n{rule}"
    return LaunchError(Finding(Kind.ILLEGAL_LAUNCH, message, file, line))


def _card_refuses(launch: Launch, target: Target) -> Iterator[tuple[str, str]]:
    limits = vendor_of(target).launch_limits(target)
    if min(launch.block) < 1 or prod(launch.block) > _MOST_THREADS:
        yield "block", f"a block needs from 1 to {_MOST_THREADS} threads"
    for axis, count, most, size in zip("xyz", launch.grid, _MOST_WORKGROUPS, launch.block, strict=True):
        if not 1 <= count <= most:
            yield "grid", f"{limits.runtime} takes from 1 to {most:,} workgroups along {axis}"
        if count * size >= 2**32 and limits.counts_threads_in_32_bits:
            yield "grid", f"that is {count * size:,} threads along {axis}, and {limits.runtime} takes fewer than 2^32"
    cluster = launch.cluster_size
    if prod(cluster) > 1 and limits.largest_cluster == 1:
        yield "cluster", f"{target.arch} has no clusters"
    if min(cluster) < 1 or prod(cluster) > limits.largest_cluster:
        yield "cluster", f"a cluster needs from 1 to {limits.largest_cluster} workgroups"
    elif any(count % size for count, size in zip(launch.grid, cluster, strict=True)):
        yield "grid", f"it is not a whole number of clusters of {cluster}"


def _kernel_refuses(launch: Launch, bounds: LaunchBounds) -> Iterator[tuple[str, str]]:
    if bounds.block and launch.block != bounds.block:
        yield "block", f"the kernel was compiled for the block {bounds.block}"
    if bounds.threads and prod(launch.block) > bounds.threads[1]:
        yield "block", f"the kernel was compiled for at most {bounds.threads[1]} threads"
    if bounds.threads and prod(launch.block) < bounds.threads[0]:
        yield "block", f"the kernel was compiled for at least {bounds.threads[0]} threads"
    if (limits := bounds.most_workgroups) and any(n > most for n, most in zip(launch.grid, limits, strict=True)):
        yield "grid", f"the kernel was compiled for a grid of at most {limits}"
    if bounds.cluster and launch.cluster != bounds.cluster:
        yield "cluster", f"the kernel was compiled for the cluster {bounds.cluster}"


def _first_line(launch: Launch) -> Frame | None:
    module = load_module(launch.program.annotated_ir)
    try:
        blocks = module.function(launch.kernel).blocks.values()
    except ParseError:
        return None
    stacks = (module.debug.stack(instruction.debug) for block in blocks for instruction in block)
    return next((stack[-1] for stack in stacks if stack), None)
