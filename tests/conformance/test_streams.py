from kernels import plus_one, zeros


def test_launches_on_one_stream_run_in_order():
    assert (plus_one(plus_one(zeros())) == 2).all()
