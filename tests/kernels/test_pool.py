import threading

import pytest

from peakwise_kernels.cpu.pool import Pool, keeping_threads


@pytest.mark.parametrize("n_threads", [1, 3])
def test_blocks_are_the_same_at_any_thread_count(n_threads):
    blocks = []

    Pool(n_threads).run(lambda *block: blocks.append(block), 10, 4)

    assert sorted(blocks) == [(0, 4), (4, 8), (8, 10)]


def test_threads_work_at_once_and_the_caller_alone_reports():
    meeting, reports = threading.Barrier(3), []
    pool = Pool(3, lambda *report: reports.append((threading.current_thread(), *report)))

    pool.run(lambda *block: meeting.wait(60), 6, 1, "work")

    assert {report[0] for report in reports} == {threading.current_thread()}
    assert [report[2] for report in reports] == sorted(report[2] for report in reports)
    assert reports[-1][1:] == ("work", 6, 6)


def test_jobs_share_threads_that_end_with_the_call():
    meeting, before, workers = threading.Barrier(2), threading.active_count(), set()

    def work(start, stop):
        meeting.wait(60)
        workers.add(threading.current_thread())

    with keeping_threads():
        Pool(2).run(work, 2, 1)
        Pool(3).run(work, 2, 1)

    assert len(workers) == 2
    assert threading.active_count() == before


def test_a_block_may_run_a_job_of_its_own():
    pool, done = Pool(2), []

    pool.run(lambda outer, _: pool.run(lambda inner, _: done.append(4 * outer + inner), 4, 1), 4, 1)

    assert sorted(done) == list(range(16))


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_stops_the_work_and_reaches_the_caller(failure):
    started, threads = [], threading.active_count()

    def work(start, stop):
        started.append(start)
        raise failure

    with pytest.raises(failure):
        Pool(2).run(work, 1000, 1)

    assert len(started) <= 2
    assert threading.active_count() == threads
