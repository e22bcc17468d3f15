"""Where FlyDSL raises when a kernel does not compile."""

from irguard.frontends import swallowed
from irguard.frontends.flydsl.internals import owner_and_name


def watch() -> None:
    jit = "compiler.jit_function"
    swallowed.watch(*owner_and_name(jit, "JitFunction.__call__"), lambda launcher: launcher.func)
    swallowed.watch(*owner_and_name(jit, "_compile_impl"), lambda launcher: getattr(launcher, "func", launcher))
    # The decorators rewrite a function's source, and refuse what they cannot.
    swallowed.watch(*owner_and_name("compiler.ast_rewriter", "ASTRewriter.transform"), lambda function: function)
