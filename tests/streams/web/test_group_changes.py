"""The history of changes to the group."""

from streams.web.group_changes import ChangeHistory, WorkerStatus


def get_change_kinds(*samples):
    """Each sample maps a worker's name to its partitions. A name that ends with "!" is a stalled worker."""
    history = ChangeHistory()
    for sample in samples:
        history.record_workers(
            [
                WorkerStatus(name.rstrip("!"), partitions, [], False, "!" in name)
                for name, partitions in sample.items()
            ]
        )
    return [change.kind for change in reversed(history.changes)]


def test_unchanged_group_has_no_history():
    assert get_change_kinds({"a": [0], "b": [1]}, {"a": [0], "b": [1]}) == []


def test_rebalance_that_restores_the_assignment_is_not_a_move():
    assert get_change_kinds({"a": [0, 1]}, {"a": []}, {"a": [0, 1]}) == []


def test_joining_worker_takes_over_partitions():
    assert get_change_kinds({"a": [0, 1]}, {"a": [], "b": []}, {"a": [0], "b": [1]}) == [
        "worker_joined",
        "partitions_moved",
    ]


def test_stalled_worker_does_not_resume_during_the_rebalance_that_removes_it():
    samples = {"a": [0], "b": [1]}, {"a": [0], "b!": [1]}, {"a": [], "b": []}, {"a": [0, 1]}
    assert get_change_kinds(*samples) == ["worker_stalled", "worker_left", "partitions_moved"]


def test_stalled_worker_resumes():
    assert get_change_kinds({"a": [0]}, {"a!": [0]}, {"a": [0]}) == ["worker_stalled", "worker_resumed"]
