"""PTX as users write it in `tl.inline_asm_elementwise`. `$0` is the result, and `$1` to `$3` are the operands."""

import torch
import triton
import triton.language as tl

from .inputs import operands, random, zeros
from .registry import BITS, VALUES, Within, add, probe

TYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
}
CONSTRAINTS = {"f16": "h", "bf16": "h", "f32": "f", "f64": "d", "i16": "h", "i32": "r", "i64": "l"}


@triton.jit
def _run(a, b, c, out, TEXTS: tl.constexpr, CODES: tl.constexpr, PACK: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    args = [tl.load(a + at), tl.load(b + at), tl.load(c + at)]
    for row in tl.static_range(len(TEXTS)):
        result = tl.inline_asm_elementwise(TEXTS[row], CODES, args, out.dtype.element_ty, False, PACK)
        tl.store(out + row * N + at, result)


def run(texts, source, target, bound, pack, largest):
    size = 128 if isinstance(bound, Within) else 1024
    inputs, out = operands(TYPES[source], size), zeros(TYPES[target], len(texts), size)
    if largest:
        inputs = [torch.where(x.abs() > largest, 0.75, x) for x in inputs]
    codes = "=r,r,r,r" if pack == 2 else f"={CONSTRAINTS[target]}" + f",{CONSTRAINTS[source]}" * 3
    _run[(1,)](*inputs, out, tuple(map(tl.constexpr, texts)), codes, pack, size, num_warps=min(size // 64, 8))
    for text, row in zip(texts, out, strict=True):
        yield " ".join(text.split()), row, bound


def group(name, source, target, bound, *texts, pack=1, largest=None, **where):
    add(f"ptx_{name}", run, [text for each in texts for text in each], source, target, bound, pack, largest, **where)


def forms(arity, names):
    return [f"{name} {', '.join(f'${place}' for place in range(arity + 1))};" for name in names.split()]


def modes(pattern, names="rn rz rm rp"):
    return " ".join(pattern.replace("*", name) for name in names.split())


def compared(type, tests):
    return [f"{{ .reg .pred p; setp.{test}.{type} p, $1, $2; selp.b32 $0, 1, 0, p; }}" for test in tests.split()]


for n in (16, 32, 64):
    binary = f"add.s{n} sub.u{n} mul.lo.s{n} mul.hi.s{n} mul.hi.u{n} min.s{n} min.u{n} max.s{n} max.u{n}"
    divisions = [
        f"{{ .reg .b{n} d; or.b{n} d, $2, 2; and.b{n} d, d, -2; {name}{n} $0, $1, d; }}"
        for name in ("div.s", "div.u", "rem.s", "rem.u")
    ]
    shifts = [f"{name}{n} $0, $1, {by};" for name in ("shl.b", "shr.u", "shr.s") for by in (3, n)]
    group(
        f"integers_{n}",
        f"i{n}",
        f"i{n}",
        BITS,
        forms(1, f"mov.b{n} neg.s{n} abs.s{n} not.b{n}"),
        forms(2, f"{binary} and.b{n} or.b{n} xor.b{n}"),
        forms(3, f"mad.lo.s{n} mad.hi.u{n}"),
        divisions,
        shifts,
    )
group(
    "bits",
    "i32",
    "i32",
    BITS,
    forms(1, "popc.b32 clz.b32 brev.b32 bfind.u32 bfind.s32 bfind.shiftamt.u32"),
    forms(2, "shl.b32 shr.u32 shr.s32"),
    forms(3, "prmt.b32 bfe.u32 bfe.s32 shf.l.wrap.b32 shf.r.wrap.b32 shf.l.clamp.b32 shf.r.clamp.b32"),
    forms(3, "dp4a.u32.u32 dp4a.s32.s32 dp4a.u32.s32"),
    [f"lop3.b32 $0, $1, $2, $3, {table};" for table in ("0xea", "0x96", "0x01", "(0xf0 & 0xcc) | 0xaa")],
    ["bfi.b32 $0, $1, $2, $3, 9;", "bfi.b32 $0, $1, $2, 28, $3;", "prmt.b32 $0, $1, 0x64646464, 0x5140;"],
)
group(
    "carries_and_packing",
    "i32",
    "i32",
    BITS,
    [
        "{ .reg .u32 t; add.cc.u32 t, $1, $2; addc.cc.u32 t, $3, $2; addc.u32 $0, t, 0; }",
        "{ .reg .u32 t; sub.cc.u32 t, $1, $2; subc.cc.u32 t, $3, $2; subc.u32 $0, t, 0; }",
        "{ .reg .u32 t; mad.lo.cc.u32 t, $1, $2, $3; madc.hi.cc.u32 t, $1, $2, $3; madc.lo.u32 $0, t, 3, 0; }",
        "{ .reg .b64 w; .reg .b32 h<2>; mul.wide.s32 w, $1, $2; mov.b64 {h0, h1}, w; xor.b32 $0, h0, h1; }",
        "{ .reg .b64 w; mov.b64 w, {$3, $1}; mad.wide.u32 w, $1, $2, w; mov.b64 {_, $0}, w; }",
        "{ .reg .b8 a, b, c, d; mov.b32 {a, b, c, d}, $1; /* reversed */ mov.b32 $0, {d, c, b, a}; }",
        "{ .reg .b8 t<4>; mov.b32 {t0, t1, t2, t3}, $1; // the third\n cvt.u32.u8 $0, t2; }",
    ],
    forms(1, "cvt.s32.s8 cvt.u32.u16 cvt.sat.s8.s32 cvt.sat.u8.s32 cvt.sat.u32.s32 cvt.sat.s16.u32"),
)
group(
    "predicates",
    "i32",
    "i32",
    BITS,
    compared("s32", "eq ne lt le gt ge"),
    compared("u32", "lt lo ls hi hs"),
    [
        "{ .reg .pred p; setp.lt.s32 p, $1, $2; mov.b32 $0, 5; @p mov.b32 $0, $3; @!p add.s32 $0, $0, 1; }",
        "{ .reg .pred p, q; setp.gt.s32 q, $3, 0; setp.lt.and.s32 p|q, $1, $2, !q; selp.b32 $0, 1, 2, p; "
        "@q mov.b32 $0, 3; }",
        "{ .reg .pred p, q; setp.gt.s32 p, $1, 0; setp.gt.s32 q, $2, 0; xor.pred p, p, q; not.pred p, p; "
        "selp.b32 $0, 1, 0, p; }",
    ],
)
group("comparisons", "f32", "i32", BITS, compared("f32", "eq ne lt le gt ge equ neu ltu leu gtu geu num nan lt.ftz"))
group(
    "float32",
    "f32",
    "f32",
    VALUES,
    forms(1, "neg.f32 abs.f32 abs.ftz.f32 " + modes("sqrt.*.f32 rcp.*.f32")),
    forms(2, modes("add.*.f32 mul.*.f32 div.*.f32") + " sub.rz.ftz.f32 add.sat.f32 copysign.f32"),
    forms(2, "min.f32 max.f32 max.ftz.f32 min.NaN.f32 max.NaN.f32 min.xorsign.abs.f32"),
    forms(3, modes("fma.*.f32") + " fma.rn.sat.f32 mad.rn.f32"),
    ["add.rn.f32 $0, $1, 0f3FC00000;", "mul.rn.f32 $0, $1, -2.5;"],
    archs=("sm_90",),
)
group("float64", "f64", "f64", VALUES, forms(2, "add.rn.f64 min.f64 max.f64"), ["mul.f64 $0, $1, 0d4008000000000000;"])
group("estimates", "f32", "f32", Within(2), forms(1, modes("*.approx.f32 *.approx.ftz.f32", "ex2 rcp sqrt rsqrt")))
group("quotients", "f32", "f32", Within(2), forms(2, "div.full.f32 div.approx.f32 div.full.ftz.f32 div.approx.ftz.f32"))
group("logarithms", "f32", "f32", Within(2, 2**-22), forms(1, "lg2.approx.f32 lg2.approx.ftz.f32"))
group("sines", "f32", "f32", Within(0, 2**-20), forms(1, "sin.approx.f32 cos.approx.ftz.f32"), largest=3.1)
group("tanh", "f32", "f32", Within(2**13), forms(1, "tanh.approx.f32"))
group("estimates_float64", "f64", "f64", Within(2**33), forms(1, "rcp.approx.ftz.f64 rsqrt.approx.ftz.f64"))
for half, archs in (("f16", ("sm_80", "sm_90")), ("bf16", ("sm_90",))):
    for type, pack in ((half, 1), (f"{half}x2", 2)):
        group(
            type,
            half,
            half,
            VALUES,
            forms(1, f"neg.{type} abs.{type}"),
            forms(2, f"add.rn.{type} sub.rn.{type} mul.rn.{type} min.{type} max.NaN.{type}"),
            forms(3, f"fma.rn.{type} fma.rn.relu.{type}"),
            pack=pack,
            archs=archs,
        )
    estimates = f"tanh.approx.{half}x2 ex2.approx{'.ftz' if half == 'bf16' else ''}.{half}x2"
    group(f"estimates_{half}", half, half, Within(2), forms(1, estimates), pack=2, archs=archs)
group(
    "pairs_compared",
    "f16",
    "f16",
    BITS,
    [
        "{ .reg .pred p, q; .reg .b16 l, h; setp.lt.f16x2 p|q, $1, $2; selp.b16 l, 1, 0, p; selp.b16 h, 1, 0, q; "
        "mov.b32 $0, {l, h}; }"
    ],
    forms(2, "set.nan.f16x2.f16x2 set.ge.u32.f16x2"),
    pack=2,
)
group("to_float16", "f32", "f16", BITS, forms(1, modes("cvt.*.f16.f32") + " cvt.rn.relu.f16.f32 cvt.rn.sat.f16.f32"))
group("to_bfloat16", "f32", "bf16", BITS, forms(1, "cvt.rn.bf16.f32 cvt.rz.bf16.f32 cvt.rn.satfinite.bf16.f32"))
group("to_pairs", "f32", "i32", BITS, forms(2, "cvt.rn.f16x2.f32 cvt.rz.bf16x2.f32"), forms(1, "cvt.rna.tf32.f32"))
group("to_tf32", "f32", "i32", BITS, forms(1, "cvt.rn.tf32.f32 cvt.rz.tf32.f32"), archs=("sm_90",))
group("to_fp8", "f32", "i16", BITS, forms(2, modes("cvt.rn.satfinite.*.f32", "e4m3x2 e5m2x2")), archs=("sm_90",))
group("to_whole", "f32", "f32", BITS, forms(1, modes("cvt.*i.f32.f32") + " cvt.sat.f32.f32 cvt.ftz.f32.f32"))
group("to_integers", "f32", "i32", BITS, forms(1, modes("cvt.*i.s32.f32 cvt.*i.u32.f32 cvt.*i.s8.f32 cvt.*i.u16.f32")))
NAN_BITS = "{ .reg .b32 x; .reg .b16 h; shr.u32 x, $1, %d; or.b32 x, x, 0x7f800000; %s }"
group(
    "nan_payloads",
    "i32",
    "i32",
    BITS,
    [NAN_BITS % (by, f"cvt.{mode}.tf32.f32 $0, x;") for mode in ("rna", "rn", "rz") for by in (0, 20)],
    [NAN_BITS % (0, f"cvt.rn.{half}.f32 h, x; mov.b32 $0, {{h, h}};") for half in ("f16", "bf16")],
    [
        f"{{ .reg .b16 h; mov.b32 {{h, _}}, $1; or.b16 h, h, 0x7f80; cvt.f32.{half} $0, h; }}"
        for half in ("f16", "bf16")
    ],
    [NAN_BITS % (0, "{ .reg .f64 d; cvt.f64.f32 d, x; cvt.rn.f32.f64 $0, d; }")],
    archs=("sm_90",),
)
group("between_halves", "f16", "bf16", BITS, forms(1, "cvt.rn.bf16.f16"), archs=("sm_90",))
group("from_float16", "f16", "f32", BITS, forms(1, "cvt.f32.f16"))
group("from_bfloat16", "bf16", "f32", BITS, forms(1, "cvt.f32.bf16"))
group("from_integers", "i32", "f32", BITS, forms(1, modes("cvt.*.f32.s32 cvt.*.f32.u32") + " cvt.rn.f32.s8"))
group("wide", "i32", "i64", BITS, forms(1, "cvt.s64.s32 cvt.u64.u32 cvt.u64.s32"))
group(
    "lanes",
    "i32",
    "i32",
    BITS,
    [f"shfl.sync.{mode}.b32 $0, $1, {rest}, -1;" for mode, rest in (("up", "3, 0"), ("up", "2, 0x1800"))],
    [f"shfl.sync.{mode}.b32 $0, $1, $2, {clamp}, -1;" for mode in ("down", "bfly", "idx") for clamp in (31, 0x181F)],
    ["{ .reg .pred p; shfl.sync.down.b32 $0|p, $1, 5, 31, 0xffffffff; @!p mov.b32 $0, 0; }"],
    [f"redux.sync.{name} $0, $1, -1;" for name in ["add.s32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"]],
    ["{ .reg .pred p; setp.lt.s32 p, $1, $2; vote.sync.ballot.b32 $0, p, -1; }", "activemask.b32 $0;"],
    [
        f"{{ .reg .pred p; setp.ne.s32 p, $1, $2; vote.sync.{mode}.pred p, p, -1; selp.b32 $0, 1, 0, p; }}"
        for mode in ("all", "any", "uni")
    ],
    [f"mov.u32 $0, %{name};" for name in ["tid.x", "tid.y", "ntid.x", "laneid", "ctaid.z", "nctaid.y", "lanemask_lt"]],
    [f"mov.u32 $0, %{name};" for name in ["tid.z", "ntid.y", "ntid.z"]],
    ["barrier.sync.aligned 0; mov.b32 $0, $2;"],
    ["bar.warp.sync -1; nanosleep.u32 20; membar.cta; membar.gl; fence.sc.sys; bar.sync 0; mov.b32 $0, $1;"],
)
group(
    "hopper_only",
    "i32",
    "i32",
    BITS,
    ["fence.proxy.async; mov.b32 $0, $1;", "{ .reg .pred p; elect.sync $0|p, -1; @p add.s32 $0, $0, 100; }"],
    ["griddepcontrol.wait; griddepcontrol.launch_dependents; mov.b32 $0, $1;"],
    archs=("sm_90",),
)


@triton.jit
def _access(data, out, TEXTS: tl.constexpr, N: tl.constexpr):
    at = tl.arange(0, N)
    for row in tl.static_range(len(TEXTS)):
        place = data + (row * N + at) * 4
        result = tl.inline_asm_elementwise(TEXTS[row], "=r,l,r", [place, at * 77777], tl.int32, False, 1)
        tl.store(out + row * N + at, result)


@probe
def ptx_memory():
    texts = [
        "prefetch.global.L2 [$1]; ld.global.nc.L1::no_allocate.L2::128B.b32 $0, [$1 + 4];",
        "ld.global.s8 $0, [$1+3];",
        "ld.acquire.gpu.u32 $0, [$1];",
        "{ .reg .b32 t<4>; ld.volatile.global.v4.b32 {t0, t1, t2, $0}, [$1]; st.global.v2.b32 [$1], {t2, t1}; }",
        "{ .reg .b64 p; cvta.to.global.u64 p, $1; st.release.sys.global.u8 [p+1], $2; mov.b32 $0, 0; }",
        "{ .reg .b64 c; createpolicy.fractional.L2::evict_last.b64 c, 1.0; ld.global.L2::cache_hint.b32 $0, [$1], c; }",
        "red.global.add.s32 [$1], $2; atom.global.inc.u32 $0, [$1+4], $2;",
        "cp.async.wait_all; mov.b32 $0, 1;",
        "atom.relaxed.cta.global.dec.u32 $0, [$1], $2;",
    ]
    data, out = random(torch.int32, len(texts), 128, 4), zeros(torch.int32, len(texts), 128)
    _access[(1,)](data, out, tuple(map(tl.constexpr, texts)), 128)
    yield "results", out, BITS
    yield "memory", data, BITS
