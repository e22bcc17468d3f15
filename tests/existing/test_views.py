"""A tensor argument is its view. The idioms of Triton kernels are in tests/triton_gate/on_the_card.py."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import irguard
from irguard.card.extended.views import _view_of
from irguard.model.views import View
from irguard.sanitizers.views import _has
from tests.existing.cards import eager_card, found
from tests.existing.gpu_ops import axpy


def test_a_store_and_a_used_load_past_a_view_are_found():
    with eager_card() as card:
        q, k, v = torch.ones(300, device="cuda").chunk(3)
        x = torch.ones(101, device="cuda")
        axpy(q, k, v)
        assert found(card) == []
        axpy(x, x, q, n=101)
        assert found(card) == [("out-of-bounds", "store to")]
        assert "`out` (a view of float32)" in card.log.findings[0].message
        assert "offset 400; that is in its storage, but outside its shape (100,)" in card.log.findings[0].message
        card.open_log()
        axpy(k, x, x.clone(), n=101)
        assert found(card) == [("out-of-bounds", "load from")]


def test_a_graph_and_a_block_know_the_views():
    x = torch.ones(101)
    with pytest.raises(irguard.LaunchError, match="outside its shape"), irguard.emulate("gfx950"):
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            axpy(x, x, x.clone()[:100], n=101)
        graph.replay()


@pytest.mark.parametrize(
    ("part", "removed"),
    [
        (lambda x: x[1], {(96, 4, 1)}),
        (lambda x: x[1:3, -1, :5], {(32, 3, 2)}),
        (lambda x: x[2, ::2, 3], {(96, 4, 2), (4, 8, 3)}),
        (lambda x: x.unbind(1)[1].t(), {(32, 3, 1)}),
        (lambda x: x[1].view(-1)[:20], {(96, 4, 1)}),
        (lambda x: x[:1], set()),
        (lambda x: x.view(-1)[:50], set()),
        (lambda x: x.view(-1, 8)[:5], set()),
    ],
)
def test_only_indexing_removes_a_dimension_also_before_the_card_is_there(part, removed):
    earlier = part(torch.zeros(4, 3, 8))
    with eager_card():
        for tensor in (earlier, earlier.detach(), part(torch.zeros(4, 3, 8, device="cuda"))):
            assert {(each.stride, each.size, each.index) for each in _view_of(tensor).removed} == removed


@pytest.mark.parametrize(
    ("part", "padded"),
    [
        (lambda x: x[:, :20, :100], (3, 24, 128)),
        (lambda x: x[1, 2, :100], (128,)),
        (lambda x: x[0, :, :100].t(), (128, 24)),
        (lambda x: x.view(-1)[:9000], (9216,)),
        (lambda x: x[0, :, 4:104], (24, 100)),
        (lambda x: x[0, :, :64], (24, 64)),
        (lambda x: x[0, :10], (10, 128)),
    ],
)
def test_padding_is_what_rounds_up_a_slice_from_the_start(part, padded):
    assert _view_of(part(torch.zeros(3, 24, 128))).padded_shape == padded


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 40)), max_size=3))
def test_a_view_has_all_its_elements_and_no_gap_unless_its_dimensions_interleave(dimensions):
    shape, strides = tuple(size for size, _ in dimensions), tuple(stride for _, stride in dimensions)
    elements = {int(np.dot(index, strides)) for index in itertools.product(*map(range, shape))}
    every = np.arange(-5, 500)
    inside = set(every[_has(View(0, "int16", 2, shape, strides, frozenset(), shape), 2 * every, 2)].tolist())
    ordered = sorted((stride, size) for size, stride in dimensions if size > 1 and stride)
    spans = itertools.accumulate((size - 1) * stride for stride, size in ordered)
    is_nested = all(stride > span for (stride, _), span in zip(ordered[1:], spans, strict=False))
    assert inside == elements if is_nested else elements <= inside <= set(range(max(elements) + 1))
