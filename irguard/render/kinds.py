"""What each kind of finding means, and what usually fixes it."""

from typing import NamedTuple

from irguard.model import Kind


class Explanation(NamedTuple):
    meaning: str
    fix: str


_SHOWN_WITH_THEIR_FIX = {
    Kind.OUT_OF_BOUNDS: Explanation(
        "An access lies outside the tensor or LDS array that its pointer came from.",
        "Mask the access, or correct the index, the stride or the size that it is checked against.",
    ),
    Kind.OFFSET_OVERFLOW: Explanation(
        "32-bit arithmetic wraps on its way to an address.",
        "Compute the offset in 64 bits from its first multiply on, or have the wrapper refuse this size.",
    ),
    Kind.MISALIGNED: Explanation(
        "An address is less aligned than the code claims, or than an atomic needs.",
        "Have the wrapper check data_ptr() and the strides, or claim less alignment.",
    ),
    Kind.UNINITIALIZED: Explanation(
        "Memory that was never written reaches a result, an address or a branch.",
        "Write that memory first, or drop its value with a mask or a select; multiplying by 0.0 keeps a NaN.",
    ),
    Kind.RACE: Explanation(
        "Two accesses touch the same bytes, one of them writes, and nothing orders them.",
        "Order them: by a barrier in a workgroup, by atomics between workgroups, by a wait between streams.",
    ),
    Kind.MISSING_WAIT: Explanation(
        "Memory is used while an asynchronous copy may still be reading or writing it.",
        "Wait for the copy in the wave that started it; other waves need a barrier after that wait.",
    ),
    Kind.BARRIER_DIVERGENCE: Explanation(
        "Only some lanes of a wave reach a barrier.", "Move the barrier out of the branch."
    ),
    Kind.DEADLOCK: Explanation(
        "Every wave that is left is waiting, and memory no longer changes.",
        "Set the flag on every path, and wait for no more workgroups than the card holds at once.",
    ),
    Kind.ENDLESS_LOOP: Explanation(
        "A lane will never leave a loop, or not before its counter overflows.",
        "Move the counter on every path, and have the wrapper refuse a step of 0 or of the wrong sign.",
    ),
    Kind.UNDEFINED_VALUE: Explanation(
        "A value that LLVM leaves undefined is used, or an assumption is false.",
        "Keep the operands in the range that the operation needs, or drop the flag or the assumption.",
    ),
    Kind.ILLEGAL_LAUNCH: Explanation(
        "The card or the compiler's launcher would refuse this launch.",
        "Split a grid or a block that exceeds the card's limits, and pass only tensors that are on the card.",
    ),
    Kind.UNWRITTEN_OUTPUT: Explanation(
        "The kernel never wrote some elements of its result.",
        "Round the grid up, and check the mask of the store.",
    ),
    Kind.STRAY_WRITE: Explanation(
        "The kernel changed memory that the reference leaves alone.",
        "Mask the store; if the write is meant, make the tensor a State and write it in the reference.",
    ),
}
"""The messages of the others end with advice of their own, or have no usual fix."""

_WRONG = "Start from the elements that the finding lists."
_BLESS = "Review the change with `irguard diff`, then record it with `irguard bless --write`."
EXPLANATIONS = _SHOWN_WITH_THEIR_FIX | {
    Kind.WRONG_OUTPUT: Explanation("A result differs from the reference by more than the tolerance.", _WRONG),
    Kind.WRONG_STATE: Explanation("A tensor that is updated in place differs from the reference's.", _WRONG),
    Kind.WEAK_CHECK: Explanation(
        "The comparison with the reference could not have failed.", "Tighten the tolerance, or give larger inputs."
    ),
    Kind.REPLAY: Explanation(
        "The launch goes wrong when it is replayed as a graph would replay it.",
        "Keep what changes between launches on the device, and reset flags in the kernel.",
    ),
    Kind.RETAINED_TENSOR: Explanation(
        "Something still holds an argument after the wrapper returns.", "Key caches by shape and dtype."
    ),
    Kind.HOST_SYNC: Explanation(
        "A wrapper that must be capturable waits for the GPU.", "Pass the number in, or skip the read under capture."
    ),
    Kind.WRONG_LAYOUT: Explanation(
        "The wrapper accepts the same values in another layout, and then goes wrong.",
        "Pass the strides, call .contiguous(), or assert the layout.",
    ),
    Kind.WRONG_GRADIENT: Explanation(
        "The backward pass is not the derivative of the forward pass.",
        "Use every element of the incoming gradient, or call ctx.mark_non_differentiable.",
    ),
    Kind.AUTOTUNE_SIDE_EFFECT: Explanation(
        "A check failed after an autotuner's timing had changed a tensor.",
        "Name the tensor in restore_value, or in reset_to_zero if it starts as zeros.",
    ),
    Kind.SWALLOWED_ERROR: Explanation(
        "A kernel failed to compile or launch, and the code caught the error and went on.",
        "Fix the kernel, or choose the fallback by a condition.",
    ),
    Kind.UNCHECKED: Explanation(
        "A test was too large to emulate, or needed HIP.",
        "Raise the budget, or add a smaller test and accept this one with a waiver.",
    ),
    Kind.NONDETERMINISTIC: Explanation(
        "Two builds of one entry give different code.",
        "Make tracing independent of the order of sets, of globals and of the machine.",
    ),
    Kind.NAME_COLLISION: Explanation(
        "Two configs give the same name to different code.", "Put the parameters in the kernel's name."
    ),
    Kind.CACHE_KEY: Explanation(
        "Two configs with different code share a key in a cache.", "Add the parameter that differs to the key."
    ),
    Kind.RESOURCE_LIMIT: Explanation(
        "A kernel breaks its suite's budget, or needs more LDS than the card has.", "Use a smaller tile."
    ),
    Kind.SLOWER: Explanation(
        "The new code was measured to be slower than its limit allows.", "Compare the resources with `irguard diff`."
    ),
    Kind.STALE_WAIVER: Explanation("A waiver or an expected error is no longer needed.", "Remove it."),
    Kind.DRIFT: Explanation("The code, the launches or the compiler differ from the golden's.", _BLESS),
    Kind.MISSING: Explanation("An entry has no golden.", "Record it with `irguard bless --write`."),
    Kind.ORPHAN: Explanation("A golden has no entry.", "Remove it with `irguard bless --write`."),
    Kind.ERROR: Explanation(
        "The code raised, aborted or hung, or a test failed.", "Run it again alone, and read its whole traceback."
    ),
    Kind.UNSUPPORTED: Explanation(
        "The device cannot run this faithfully, so nothing is known about the kernel.",
        "Run it on another device, or leave it out of the selection.",
    ),
    Kind.UNVALIDATED: Explanation(
        "The run did not establish what it was asked to.", "The finding says what is lacking; supply that."
    ),
}


def usual_fix(kind: Kind) -> str | None:
    """For the text of a finding."""
    if kind not in _SHOWN_WITH_THEIR_FIX:
        return None
    fix = _SHOWN_WITH_THEIR_FIX[kind].fix
    return fix[0].lower() + fix[1:-1]
