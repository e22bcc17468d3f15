"""`irguard.hip_module`. test_hip.py runs this file in a Python that finds HIP's headers."""

import ctypes
import shutil
from pathlib import Path

import pytest
import torch

import irguard
from irguard.frontends import session
from irguard.model import Fingerprint
from tests.modules.support import line_of

SOURCE = Path(__file__).with_name("kernels.hip")
MODULE = irguard.hip_module("kernels.hip")


class Shape(ctypes.Structure):
    _fields_ = (
        ("tag", ctypes.c_char),
        ("x", ctypes.c_void_p),
        ("sizes", ctypes.c_int * 4),
        ("offset", ctypes.c_double),
    )


def finding_of(name, *args, **sizes):
    with pytest.raises(irguard.LaunchError) as raised, irguard.emulate("gfx942"):
        MODULE[name](*args, **{"grid": 1, "block": 1, **sizes})
    finding = raised.value.finding
    return finding.kind.value, finding.file, finding.line, finding.headline


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
@pytest.mark.parametrize(("name", "tile"), [("scale", 64), ("scale<64>", 64), ("scale<32>", 32)])
def test_a_template_by_any_name(arch, name, tile):
    with irguard.emulate(arch):
        x, out = torch.randn(100), torch.empty(100)
        MODULE[name](x, out, 100, grid=-(-100 // tile), block=tile)
    assert torch.equal(out, 2 * x)


@pytest.mark.parametrize(
    "flags", [["-O0", "-g", "-DFACTOR=3"], ["-D", "FACTOR=3", "-ffast-math", "--offload-arch=gfx90a"]]
)
def test_flags(flags):
    with irguard.emulate("gfx942"):
        x, out = torch.randn(64), torch.empty(64)
        irguard.hip_module(SOURCE, flags)["scale"](x, out, 64, grid=1, block=64)
    assert torch.equal(out, 3 * x)


@pytest.mark.parametrize("name", ["functions", "maths::functions"])
def test_the_device_library(name):
    with irguard.emulate("gfx942"):
        x, out = torch.randn(128), torch.empty(128, 6)
        MODULE[name](x, out, grid=1, block=128)
    positive = (x > 0).sum().expand(128)
    expected = [x.sin(), x.cos(), 3 * x + 1, x.abs().rsqrt(), x.tanh() + x.exp(), positive]
    torch.testing.assert_close(out, torch.stack(expected, 1))


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_structs_local_arrays_and_switches(flags):
    module = irguard.hip_module(SOURCE, flags)
    with irguard.emulate("gfx950"):
        x, out, counts = torch.arange(4.0), torch.empty(4), torch.empty(8, dtype=torch.int32)
        module["by_value"](Shape(b"a", x.data_ptr(), (5, 6, 7, 8), 0.5), out, grid=1, block=4)
        module["histogram"](torch.tensor([1, 7, 1], dtype=torch.int32), 3, counts, grid=1, block=1)
        chosen = torch.zeros(65, dtype=torch.int32)
        module["by_kind"](torch.full((64,), 7, dtype=torch.int32), chosen, grid=1, block=64)
    assert out.tolist() == [1.5, 8.5, 17.5, 28.5] and counts.tolist() == [0, 2, 0, 0, 0, 0, 0, 1]
    assert chosen[:64].tolist() == [(63 - lane).bit_count() + (lane ^ 1) for lane in range(64)]


def test_kernels_share_their_variables():
    module = irguard.hip_module(SOURCE)
    with irguard.emulate("gfx942"):
        for _ in range(2):
            module["count"](grid=1, block=3)
        module["counted"](out := torch.empty(2, dtype=torch.int32), grid=1, block=1)
    assert out.tolist() == [16, 12]


def test_printf_prints_once_for_each_launch(capsys):
    with irguard.emulate("gfx942"):
        for _ in range(2):
            MODULE["greet"](1.5, grid=1, block=64)
    assert capsys.readouterr().out == "lane -1 has 1.50, and   -7%\nlane 0 has 1.50, and   -7%\n" * 2


def test_findings_are_at_their_lines_of_cpp():
    def at(comment):
        return str(SOURCE), line_of(SOURCE.read_text(), f"// {comment}")

    integers, floats = torch.full((65,), 100, dtype=torch.int32), torch.randn(128)
    assert finding_of("histogram", integers, 1, integers.clone()) == (
        "out-of-bounds",
        *at("a local array"),
        "load from a private array",
    )
    assert finding_of("by_kind", integers, integers.clone(), block=64) == (
        "error",
        *at("the assertion"),
        "an assertion of the kernel's failed",
    )
    assert finding_of("reverse", floats, floats.clone(), block=128, lds=512)[:3] == ("race", *at("no barrier"))
    assert finding_of("reverse", floats, floats.clone(), block=64, lds=128)[0] == "out-of-bounds"
    assert "struct that is passed by value" in finding_of("by_value", Shape(x=floats.data_ptr()), floats, block=9)[3]


def test_only_a_wrap_of_the_sources_own_is_reported():
    with irguard.emulate("gfx942"):
        x, out = torch.randn(3, 2048), torch.zeros(3, 2048)
        MODULE["backwards"](x, out, 3, grid=1, block=64)
    assert torch.equal(out[:, :64], x[:, :64])
    octets = torch.zeros(16, dtype=torch.uint8)
    assert finding_of("far_row", octets, octets.clone(), 2**16, 2**16)[:3] == (
        "offset-overflow",
        str(SOURCE),
        line_of(SOURCE.read_text(), "// it wraps"),
    )


def hashes(file, text, flags=()):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    with irguard.emulate("gfx942"):
        kinds = torch.zeros(65, dtype=torch.int32)
        irguard.hip_module(file, flags)["by_kind"](kinds, kinds.clone(), grid=1, block=64)
        return Fingerprint.of(session.current().programs)


def test_what_moves_a_hash(tmp_path):
    text = SOURCE.read_text()
    first = hashes(tmp_path / "a" / "kernels.hip", text)
    kernel = text[text.index("__global__ void by_kind") : text.index("__global__ void count()")]
    moved = text.replace(kernel, "").replace("struct Shape {", f"// a comment\n{kernel}struct Shape {{")
    renamed = moved.replace("seen[", "noted[").replace("lane", "thread").replace("kinds", "sorts")
    assert hashes(tmp_path / "b" / "other.hip", renamed, ["-DFACTOR=5", "-I/tmp", "-Wall", "-g", "-fPIC"]) == first
    assert hashes(tmp_path / "a" / "kernels.hip", text.replace("< 100", "< 101")).device_ir != first.device_ir
    assert hashes(tmp_path / "a" / "kernels.hip", text, ["-mllvm", "-enable-post-misched=0"]).options != first.options


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (
            "\n__global__ void scale() { missing(); }",
            irguard.CompileError,
            r"(?s)bad é.hip:3: .*undeclared identifier 'missing'",
        ),
        ('\n#include "absent.h"', irguard.CompileError, r"(?s)bad é.hip:3: .*'absent.h' file not found"),
        ("#include <hip/hip_fp16.h>", irguard.NeedsHip, "hip/hip_fp16.h, which ROCm has"),
        ("#include <torch/extension.h>", irguard.NeedsHip, "at::Tensor"),
        ("__device__ void other();\n__global__ void scale() { other(); }", irguard.NeedsHip, "another file defines"),
        ("__global__ void scale(int) {}\n__global__ void scale(float) {}", LookupError, "one of _Z5scalei, _Z5scalef"),
        ("template <int> __global__ void scale() {}", LookupError, "as in `scale<64>`"),
    ],
)
def test_what_does_not_compile(tmp_path, text, error, words):
    (file := tmp_path / "bad é.hip").write_text(f"#include <hip/hip_runtime.h>\n{text}\n")
    with pytest.raises(error, match=words), irguard.emulate("gfx942"):
        irguard.hip_module(file)["scale"](grid=1, block=1)


def test_with_no_clang_it_says_what_to_install(monkeypatch):
    monkeypatch.delenv("IRGUARD_CLANG")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(irguard.NeedsHip, match="apt install clang-22"), irguard.emulate("gfx942"):
        irguard.hip_module(SOURCE)["count"](grid=1, block=1)


def test_each_kernel_builds_for_both_kinds_of_card():
    from irguard import frontends
    from irguard.devices.cuda.ptx import build
    from irguard.frontends.modules import native

    refused = {}
    with irguard.emulate("gfx942"):
        module, _ = MODULE.find("count", "gfx942")
        for program in map(module.program, module.kernels):
            variables = tuple((name, 0x1000 * place) for place, name in enumerate(program.payload.variables, 1))
            assert frontends.machine_code(program).kernels[program.name].instructions > 1
            if "@__oc" not in program.device_ir:  # the library is ROCm's
                assert f"{program.name}.kd".encode() in native.code_object(program, variables)
            try:
                assert ".extern .func" not in build(program, program.name, (64, 1, 1), "sm_90", variables).ptx
            except irguard.Unsupported as refusal:
                refused[program.name] = refusal.instruction
    assert refused.keys() == {"functions", "greet"}, refused
