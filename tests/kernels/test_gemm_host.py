"""gemm_a16w16's validator, dispatch and host checks. Large tensors here are never touched, so they take no memory."""

import pytest
import torch

import irguard
from kernels.gemm_a16w16 import Spec, Tile, gemm_a16w16, select_tile, tuned_gemm
from kernels.gemm_a16w16.dispatch import TABLE
from tests.kernels.launches import launches, refusal, shifted

BF16 = torch.bfloat16
PLAIN = Tile(64, 64, 64, 2, 2)
SPLIT = Tile(16, 64, 64, 1, 2, split_k=4)


def operands(m, n=64, k=256, dtype=BF16, out_dtype=BF16):
    return {
        "a": torch.empty(m, k, dtype=dtype),
        "b": torch.empty(n, k, dtype=dtype),
        "out": torch.empty(m, n, dtype=out_dtype),
    }


def rows_apart(rows, columns, stride):
    return torch.empty_strided((rows, columns), (stride, 1), dtype=BF16)


def selected(tensors, **options):
    tiles = []
    launches(lambda: tiles.append(select_tile(**tensors, **options)))
    return tiles[0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"arch": "gfx1201"}, "written for gfx942, gfx950"),
        ({"dtype": torch.float32}, "bfloat16 or float16"),
        ({"out_dtype": torch.float16}, "like a and b, or float32"),
        ({"tile": Tile(64, 64, 48, 2, 2)}, "tile_k one of"),
        ({"tile": Tile(48, 64, 64, 2, 2)}, "32 rows of its waves' fragments must divide tile_m"),
        ({"tile": Tile(32, 64, 32, 2, 2)}, "64 rows of one load must divide tile_m"),
        ({"tile": Tile(256, 256, 32, 8, 4)}, "2048 threads"),
        ({"tile": Tile(128, 128, 64, 2, 2, split_k=2)}, "65540 bytes of LDS"),
    ],
)
def test_an_illegal_spec_names_the_rule(fields, message):
    with pytest.raises(ValueError, match=message):
        Spec(**{"arch": "gfx942", "tile": PLAIN} | fields)


def test_a_may_span_up_to_4_gib():
    assert Spec("gfx950", PLAIN).largest_m(64, 1280) == 1_677_721
    assert len(launches(lambda: gemm_a16w16(**operands(1_677_721, k=1280), tile=PLAIN))) == 1
    assert "a spans 4,294,968,320 bytes" in refusal(lambda: gemm_a16w16(**operands(1_677_722, k=1280), tile=PLAIN))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"a": rows_apart(2, 256, 2**31)}, "a spans 4,294,967,808 bytes"),
        (lambda: {"b": rows_apart(64, 256, 2**25 + 2**20)}, "b spans"),
        (lambda: {"a": rows_apart(2, 256, 260)}, "it must be a multiple of 8"),
        (lambda: {"a": shifted(rows_apart(2, 256, 256), 4)}, "a starts 8 bytes past a boundary"),
        (lambda: {"b": rows_apart(64, 512, 512)[:, ::2]}, "its last stride must be 1"),
        (lambda: {"out": rows_apart(2, 64, 2**31)}, "below 2^31"),
        (lambda: {"out": rows_apart(2, 64, 32)}, "it must be N or more"),
        (lambda: {"out": rows_apart(2, 64, 65)}, "its rows must be 4-byte aligned"),
        (lambda: {"out": rows_apart(2, 66, 66)[:, 1:65]}, "out starts 2 bytes past a boundary"),
        (lambda: {"out": rows_apart(3, 64, 64)}, "out has shape (3, 64)"),
        (lambda: {"b": rows_apart(64, 256, 256).half()}, "b has dtype torch.float16"),
        (lambda: {"bias": torch.zeros(64)}, "bias has dtype torch.float32"),
        (lambda: {"semaphores": torch.zeros(3, dtype=torch.int64)}, "semaphores has shape (3,)"),
        (lambda: operands(2, n=96), "N is 96"),
        (lambda: operands(2, k=320), "K is 320"),
        (lambda: operands(16 * 1024 + 1), "out has 1025 tiles"),
    ],
)
def test_what_the_kernel_cannot_run_is_refused_before_launch(changes, message):
    assert message in refusal(lambda: gemm_a16w16(**operands(2) | changes(), tile=SPLIT))


def test_a_strided_out_is_a_variant_with_one_more_argument():
    [contiguous] = launches(lambda: gemm_a16w16(**operands(2), tile=PLAIN))
    [strided] = launches(lambda: gemm_a16w16(**operands(2) | {"out": rows_apart(2, 64, 2**31 - 2)}, tile=PLAIN))
    assert strided.kernel == contiguous.kernel + "_strided"
    assert strided.args[len(contiguous.args) :] == ((2**31 - 2).to_bytes(4, "little"),)


def test_each_stream_has_its_own_semaphores():
    def on_two_streams():
        first, second = torch.cuda.Stream(), torch.cuda.Stream()
        for stream in (first, second, first):
            with torch.cuda.stream(stream):
                gemm_a16w16(**operands(2), tile=SPLIT)

    first, second, first_again = (launch.args[4] for launch in launches(on_two_streams))
    assert first == first_again != second


@pytest.mark.parametrize(("m", "tile_m"), [(1, 16), (16, 16), (17, 128), (4096, 128), (4097, 128), (1_677_721, 128)])
def test_dispatch_pads_m_up_and_sends_the_rest_to_the_largest_row(m, tile_m):
    assert selected(operands(m, 1536, 1280)).tile_m == tile_m


def test_dispatch_has_no_tile_for_an_untuned_layer_or_past_what_the_largest_row_can_run():
    assert selected(operands(16, 1536, 2560)) is None
    assert selected(operands(1_677_722, 1536, 1280)) is None
    router = {"bias": torch.zeros(256, dtype=BF16)}
    assert selected(operands(2048, 256, 7168, out_dtype=torch.float32) | router).split_k == 8
    assert selected(operands(2049, 256, 7168, out_dtype=torch.float32) | router) is None


def test_dispatch_skips_a_row_that_cannot_run_the_real_shape(tmp_path):
    header = TABLE.read_text().splitlines()[0]
    rows = ["8,16,64,64,1,2,8", "16,32,64,64,2,2,1", "32,64,64,64,2,2,1"]
    table = tmp_path / "saved-by-a-spreadsheet.csv"
    table.write_bytes(
        "\r\n".join([header, *(f"gfx950,bf16,bf16,FALSE,64,256,{row}" for row in rows)]).encode("utf-8-sig")
    )
    assert selected(operands(8), table=table) == Tile(32, 64, 64, 2, 2)


def test_dispatch_falls_back_to_torch():
    a, b, bias = torch.randn(3, 10).bfloat16(), torch.randn(5, 10).bfloat16(), torch.randn(5).bfloat16()
    out = torch.zeros(3, 5)
    with irguard.emulate("gfx950"):
        tuned_gemm(a, b, out, bias)
    torch.testing.assert_close(out, a.float() @ b.float().T + bias)
