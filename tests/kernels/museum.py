"""Bugs that reached production in kernels like ours, put back into ours."""

from tests.kernels.mutants import Edit, Mutant

_SQUARE_TILE = "Multiplier(Tile(128, 128, 32, 2, 2))"
_SPLIT_TILE = "Multiplier(Tile(16, 64, 64, 1, 2, split_k=4))"

NO_RESET = Edit("splitk.py", "== waiters - 1:", "== -1:")
_HOST_TOKEN = (
    Edit("splitk.py", "splits: int, allocator: Value)", "splits: int, allocator: Value, token: Value)"),
    Edit("splitk.py", "    token = device.dispatch_id() + 1\n", ""),
    Edit("kernel.py", "tile.split_k, allocator)", "tile.split_k, allocator, fx.Int64(signal))"),
    Edit("kernel.py", "out_stride: Value) -> None:", "out_stride: Value, signal: Value) -> None:"),
    Edit("kernel.py", "stride_type,\n    ) -> None:", "stride_type,\n        signal: fx.Int32,\n    ) -> None:"),
    Edit("kernel.py", "b_stride], row_stride)", "b_stride], row_stride, signal)"),
    Edit("kernel.py", "        stream: fx.Stream,", "        signal: fx.Int32,\n        stream: fx.Stream,"),
    Edit("kernel.py", "out_stride).launch(", "out_stride, signal).launch("),
    Edit("host.py", "import functools\n", "import functools\nimport itertools\n"),
    Edit("host.py", "def new_semaphores(", "_signals = itertools.cycle([1, 2, 3])\n\n\ndef new_semaphores("),
    Edit("host.py", "*problem, stream)", "*problem, next(_signals), stream)"),
)

GEMM_I32_OFFSETS = Mutant(
    "gemm_i32_offsets",
    "gemm_a16w16",
    (Edit("epilogue.py", "fx.Int64(row) * results.out_stride", "fx.Int32(row) * results.out_stride"),),
    f"{_SQUARE_TILE}.production('large-m', 768_000, 6144, 1280)",
    "offset-overflow",
)
GEMM_NO_SPAN_CHECK = Mutant(
    "gemm_no_span_check",
    "gemm_a16w16",
    (Edit("spec.py", "if span >= DESCRIPTOR_BYTES:", "if False:"),),
    f"{_SQUARE_TILE}.production('a-past-4-gib', 1_677_722, 128, 1280)",
    "offset-overflow",
)
GEMM_NO_ALIGNMENT_CHECK = Mutant(
    "gemm_no_alignment_check",
    "gemm_a16w16",
    (Edit("host.py", ', ("out", out, OUT_ALIGNMENT))', ")"),),
    f"{_SPLIT_TILE}.case('odd-column', {_SPLIT_TILE}.arguments(3, 64, 256)"
    " | {'out': Output((3, 66), torch.bfloat16, view=lambda parent: parent[:, 1:65], atol=0.5)})",
    "misaligned",
)
GEMM_HOST_SIGNAL = Mutant(
    "gemm_host_signal", "gemm_a16w16", (*_HOST_TOKEN, NO_RESET), f"{_SPLIT_TILE}.one_step()", "replay"
)

_PERSISTENT = "swizzle_case('persistent', [256, 257, 1], columns=256, workgroups=2)"
_SMALL = "swizzle_case('three-experts', [3, 130, 40], columns=8)"
_ROWS_BEFORE = "Item(*[_wave_sum(experts, term) for term in found[1:]])"

SWIZZLE_NO_BARRIER = Mutant(
    "swizzle_no_barrier",
    "scale_swizzle",
    (Edit("kernel.py", "fx.barrier()  # the next item", "# the next item"),),
    _PERSISTENT,
    "race",
)
SWIZZLE_EXTRA_WORD = Mutant(
    "swizzle_extra_word",
    "scale_swizzle",
    (Edit("kernel.py", "STAGING_BYTES // 4, 16]", "STAGING_BYTES // 4 + 1, 16]"),),
    _SMALL,
    "resource-limit",
)
SWIZZLE_WAVE32_SUM = Mutant(
    "swizzle_wave32_sum",
    "scale_swizzle",
    (Edit("schedule.py", _ROWS_BEFORE, f"{_ROWS_BEFORE}._replace(rows_before=butterfly_sum(found[1], 32, 32))"),),
    "swizzle_case('wide-rows', [3, 130, 40], columns=256)",
    "wrong-output",
)
SWIZZLE_EMPTY_EXPERT = Mutant(
    "swizzle_empty_expert",
    "scale_swizzle",
    (Edit("schedule.py", "maximum(items, fx.Uint32(1))", "items"),),
    "swizzle_case('empty-expert', [3, 0, 40], columns=8)",
    "error",
)

STEP_MODULE_SLOT = Mutant(
    "step_module_slot",
    "rank_step",
    (Edit("slots.py", "_slots = threading.local()", "_slots = type('Slots', (), {})"),),
    "step_case(rows=32, k=64)",
    "nondeterministic",
    options="archs=['gfx950'], threaded=True",
)

GDN_I32_PAGE = Mutant(
    "gdn_i32_page",
    "gdn_decode",
    (Edit("kernel.py", "fx.Int64(page) * v_heads", "page * v_heads"),),
    "Decoder(None, heads=DEFAULT_HEADS).production('far-page', [FIRST_PAGE_PAST_I32], [FIRST_PAGE_PAST_I32])",
    "offset-overflow",
)
GDN_DUPLICATE_WRITES = Mutant(
    "gdn_duplicate_writes",
    "gdn_decode",
    (Edit("host.py", "if writers.setdefault(page, sequence) != sequence:", "if False:"),),
    "Decoder(None).case('one-page-two-writers', reads=[0, 1], writes=[2, 2])",
    "race",
)

NORM_I32_ROW = Mutant(
    "norm_i32_row",
    "add_rmsnorm",
    (Edit("kernel.py", "tl.program_id(0).to(tl.int64)", "tl.program_id(0)"),),
    "Normalizer().production('long-context', 262_152, 8192)",
    "offset-overflow",
)

MUSEUM = (
    GEMM_I32_OFFSETS,
    GEMM_NO_SPAN_CHECK,
    GEMM_NO_ALIGNMENT_CHECK,
    GEMM_HOST_SIGNAL,
    SWIZZLE_NO_BARRIER,
    SWIZZLE_EXTRA_WORD,
    SWIZZLE_WAVE32_SUM,
    SWIZZLE_EMPTY_EXPERT,
    STEP_MODULE_SLOT,
    GDN_I32_PAGE,
    GDN_DUPLICATE_WRITES,
    NORM_I32_ROW,
)
