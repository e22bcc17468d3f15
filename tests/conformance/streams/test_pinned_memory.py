"""Copies that do not block, and what the host may do to their memory meanwhile."""

import pytest
import torch

from kernels import SIZE, delay, holds, plus_one

race = pytest.mark.bug("race")


@race
def test_the_host_reads_a_download_that_has_not_finished(xyz):
    host = torch.zeros(SIZE, pin_memory=True)
    delay()
    host.copy_(plus_one(*xyz[:2]), non_blocking=True)
    assert host[0] == 1


@race
def test_a_download_that_does_not_block_gives_a_tensor_that_is_not_ready(xyz):
    xyz[0].to("cpu", non_blocking=True)  # the first allocation of pinned memory may wait
    torch.cuda.synchronize()
    delay()
    assert xyz[0].fill_(77).to("cpu", non_blocking=True).tolist()[0] == 77


@race
def test_the_host_overwrites_an_upload_that_has_not_started(xyz):
    host = torch.ones(SIZE, pin_memory=True)
    delay()
    xyz[0].copy_(host, non_blocking=True)
    host.fill_(2)
    assert holds(xyz[0], 1)


def test_an_upload_takes_pageable_memory_at_once(xyz):
    host = torch.ones(SIZE)
    delay()
    xyz[0].copy_(host, non_blocking=True)
    host.fill_(2)
    assert holds(xyz[0], 1)


def test_pinned_memory_may_be_freed_during_an_upload(xyz):
    delay()
    xyz[0].copy_(torch.ones(SIZE, pin_memory=True), non_blocking=True)
    torch.full((SIZE,), 2.0, pin_memory=True)
    assert holds(xyz[0], 1)


def test_a_download_is_ready_after_its_event(xyz):
    delay()
    host = plus_one(*xyz[:2]).to("cpu", non_blocking=True)
    torch.cuda.current_stream().record_event().synchronize()
    assert host.is_pinned() and host[0] == 1
