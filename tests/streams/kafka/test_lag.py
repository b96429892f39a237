"""The diagnosis of lag, from samples of offsets."""

import random

from streams.kafka.group import Group, Member, PartitionOffsets
from streams.kafka.lag import LagMonitor


def create_monitor(samples):
    """Each sample is `(end, committed)` of one partition, two seconds after the previous one."""
    monitor = LagMonitor(stall_timeout=20)
    for index, (end, committed) in enumerate(samples):
        monitor.add_sample(2.0 * index, [PartitionOffsets(0, 0, end, committed)])
    return monitor


def create_group(*assignments, state="stable"):
    return Group(state, tuple(Member("", "", "", partitions) for partitions in assignments))


def test_lag_that_only_awaits_the_next_commit_is_healthy():
    diagnosis = create_monitor((40_000 * step + 20_000, 40_000 * step) for step in range(12)).diagnose(None)
    assert (diagnosis.state, diagnosis.health) == ("keeping_up", "healthy")


def test_growing_lag_gives_both_rates():
    monitor = create_monitor((1_000 * step, 400 * step) for step in range(12))
    diagnosis = monitor.diagnose(None)
    assert (diagnosis.state, diagnosis.health) == ("falling_behind", "behind")
    assert diagnosis.cause.startswith(
        "6,600 papers are waiting: 500 arrive per second, and 200 are processed."
    )
    assert monitor.estimate_catch_up_seconds() is None


def test_a_backlog_gives_the_time_to_catch_up():
    monitor = create_monitor([(0, None), *((100_000, 2_000 * step) for step in range(6))])
    assert monitor.diagnose(None).state == "catching_up"
    assert "about 90 s" in monitor.diagnose(None).cause
    assert monitor.estimate_catch_up_seconds(0) == 90


def test_the_group_is_never_falling_behind_when_lag_fell_since_the_previous_sample():
    generator = random.Random(0)
    for _ in range(300):
        samples, end, committed = [], 0, 0
        for _ in range(generator.randrange(2, 15)):
            end += generator.choice([0, 100, 5_000])
            committed = min(end, committed + generator.choice([0, 300, 2_000]))
            samples.append((end, committed))
        samples.append((end + 10, min(end + 10, committed + 500)))
        assert create_monitor(samples).diagnose(None).state != "falling_behind", samples


def test_one_burst_of_input_is_not_falling_behind():
    samples = [*[(0, 0)] * 8, (50_000, 0), (50_000, 0), *((50_000, 100 * step) for step in range(1, 9))]
    states = {create_monitor(samples[:count]).diagnose(None).state for count in range(9, len(samples))}
    assert states == {"keeping_up", "catching_up"}


def test_a_new_record_after_a_long_idle_period_is_no_stall():
    assert create_monitor([*[(50, 50)] * 30, (51, 50)]).diagnose(None).health == "healthy"


def test_lag_without_commits_is_a_stall():
    diagnosis = create_monitor([(51, 50)] * 12).diagnose(None)
    assert diagnosis.state == "stalled"
    assert diagnosis.cause.startswith("1 paper is waiting, and partition 0 had no commit for 22 s.")


def test_a_partition_may_wait_longer_while_its_own_worker_commits_another():
    monitor = LagMonitor(stall_timeout=20)

    def add_samples(steps):
        for step in steps:
            monitor.add_sample(
                2.0 * step, [PartitionOffsets(0, 0, 90_000, 100 * step), PartitionOffsets(1, 0, 9_000, 0)]
            )

    add_samples(range(12))
    assert monitor.diagnose(create_group((0, 1))).state == "catching_up"
    assert monitor.diagnose(create_group((0,), (1,))).state == "stalled"
    assert monitor.diagnose(create_group((0,))).state == "unassigned"
    add_samples(range(12, 101))
    assert monitor.find_stalled_partitions() == [1]


def test_the_group_state_is_named_as_the_cause():
    monitor = create_monitor([(5, 0)])
    assert monitor.diagnose(create_group(state="empty")).state == "no_workers"
    assert monitor.diagnose(create_group((), state="preparing_rebalancing")).state == "rebalancing"
