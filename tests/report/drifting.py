"""A project in which every suite drifts in its own way."""

HOSTILE = '<img src=x onerror="document.title=`owned`">|*[red]'

HELPERS = """
    import torch
    import flydsl.compiler as flyc
    import flydsl.expr as fx
    from irguard import Case, Input, Output


    def case(body, blocks=1, threads=64, known=True, **hints):
        @flyc.kernel(known_block_size=[threads, 1, 1] if known else None)
        def kernel(x: fx.Tensor, y: fx.Tensor):
            body(x, y, fx.thread_idx.x)

        @flyc.jit
        def launch(x: fx.Tensor, y: fx.Tensor, stream: fx.Stream = fx.Stream(None)):
            kernel(x, y).launch(grid=(blocks, 1, 1), block=(threads, 1, 1), stream=stream)

        launch.compile_hints = hints
        return Case("one", {"x": Input((64,), torch.float32), "y": Output((64,), torch.float32)}, launch)


    def scaled(value, factor=2.0):
        return value * factor


    def copy(x, y, i):
        y[i] = x[i]
"""

SUITES = f"""
    import flydsl.expr as fx
    from flydsl._mlir.dialects import arith, llvm
    import irguard
    from helpers import case, copy, scaled

    ARCHS = ["gfx942"]


    @irguard.suite(archs=["gfx942", "gfx950"], configs={{"own": {{"factor": [5.0]}}, {HOSTILE!r}: {{"factor": []}}}})
    def helper(factor):
        def body(x, y, i):
            y[i] = scaled(x[i], *factor)
        return case(body)


    @irguard.suite(archs=ARCHS)
    def fastmath():
        def body(x, y, i):
            y[i] = fx.Float32(arith.divf(x[i].ir_value(), x[i + 1].ir_value(), fastmath=arith.FastMathFlags.fast))
        return case(body)


    def holding(count):
        def body(x, y, i):
            held = [x[i + 1024 * n] for n in range(count)]
            llvm.inline_asm(None, [], "; </td><script>alert(1)</script>```", "~{{memory}}", has_side_effects=True)
            for n, value in enumerate(held):
                y[i + 1024 * n] = value
        return case(body, threads=1024)


    @irguard.suite(archs=ARCHS)
    def spilling():
        return holding(2)  # few


    @irguard.suite(archs=ARCHS)
    def slimming():
        return holding(24)


    @irguard.suite(archs=ARCHS, budget={{"vgprs": 12}})
    def budgeted():
        return holding(3)


    @irguard.suite(archs=ARCHS)
    def refactored():
        def body(x, y, i):
            y[i] = x[i + i]
        return case(body)


    @irguard.suite(archs=ARCHS)
    def grid():
        return case(copy, blocks=4)


    @irguard.suite(archs=ARCHS)
    def idle_option():
        return case(copy, llvm_options={{"unroll-threshold": 100}})


    @irguard.suite(archs=ARCHS)
    def live_option():
        return case(copy, llvm_options={{"amdgpu-kernarg-preload-count": 0}})


    @irguard.suite(archs=ARCHS)
    def hinted():
        def body(x, y, i):
            y[i] = x[i]  # then
        return case(body)


    @irguard.suite(archs=ARCHS)
    def raising():
        return case(copy)  # or not


    @irguard.suite(archs=ARCHS)
    def aborting():
        def body(x, y, i):
            y[i] = x[fx.Int32(llvm.call_intrinsic(fx.Int32.ir_type, "llvm.bswap.i32", [i.ir_value()], [], []))]
        return case(body)


    @irguard.suite(archs=ARCHS)
    def old_name():
        return case(copy)
"""

EDITS = [
    ("helpers.py", "factor=2.0", "factor=3.0"),
    ("suites.py", "FastMathFlags.fast", "FastMathFlags.none"),
    ("suites.py", "holding(2)  # few", "holding(170)"),
    ("suites.py", "holding(24)", "holding(4)"),
    ("suites.py", "holding(3)", "holding(16)"),
    ("suites.py", "x[i + i]", "x[i * 2]"),
    ("suites.py", "blocks=4", "blocks=8"),
    ("suites.py", '"unroll-threshold": 100', '"unroll-threshold": 200'),
    ("suites.py", '"amdgpu-kernarg-preload-count": 0', '"amdgpu-kernarg-preload-count": 2'),
    ("suites.py", "x[i]  # then", "x[i]\n        fx.rocdl.s_setprio(1)"),
    ("suites.py", "case(copy)  # or not", 'case(int("<b>"))'),
    ("suites.py", "llvm.bswap.i32", "llvm.amdgcn.prng.b32"),
    ("suites.py", "def old_name", "def new_name"),
]
