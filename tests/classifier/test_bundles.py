import json
import resource
import shutil

import numpy as np
import pytest

from classifier.bundles.bundle import SHIPPED, Bundle, BundleError
from classifier.bundles.write import write_bundle
from classifier.pipeline import Pipeline

RELEASE_0_1 = SHIPPED.parents[1] / "tests/golden/release-0.1"


def write_toy_bundle(directory, size=1):
    return write_bundle(
        directory, kind="toy", name="toy", arrays={"a": np.arange(size)}, strings={"b": ["é"]}
    )


def test_a_bundle_opens_as_written_and_its_version_follows_its_content(tmp_path):
    bundle = write_toy_bundle(tmp_path / "model", 3)
    assert (bundle.array("a").tolist(), bundle.strings) == ([0, 1, 2], {"b": ["é"]})
    assert write_toy_bundle(tmp_path / "same", 3).manifest.version == bundle.manifest.version
    assert write_toy_bundle(tmp_path / "model", 4).manifest.version != bundle.manifest.version
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "same"]


def test_other_files_are_never_replaced(tmp_path):
    notes = write_toy_bundle(tmp_path / "model").path / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(BundleError, match=r"notes\.txt"):
        write_toy_bundle(tmp_path / "model")
    with pytest.raises(BundleError, match="is not a model"):
        write_toy_bundle(tmp_path)
    assert notes.read_text() == "mine"


def test_damage_is_detected_on_opening(tmp_path):
    array = write_toy_bundle(tmp_path / "model", 9).path / "a.npy"
    array.write_bytes(array.read_bytes()[:-1] + b"\1")
    with pytest.raises(BundleError, match=r"a\.npy is missing or damaged"):
        Bundle(tmp_path / "model")


def test_a_later_format_and_an_unknown_name_are_refused(tmp_path):
    manifest = write_toy_bundle(tmp_path / "model").path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(BundleError, match="later paperwire"):
        Bundle(tmp_path / "model")
    with pytest.raises(BundleError, match=r"one of .*dewey"):
        Bundle("dewy")


@pytest.mark.parametrize("name, megabytes", [("topics", 30), ("dewey", 20), ("impact", 5)])
def test_shipped_models_are_small_and_credit_their_sources(name, megabytes):
    assert sum(path.stat().st_size for path in (SHIPPED / name).iterdir()) <= megabytes * 1e6
    assert any(source.credit for source in Bundle(name).manifest.sources)


@pytest.mark.parametrize(
    "array", [np.arange(6).reshape(2, 3), np.zeros((0, 3), np.int8), np.ones(2, [("a", "i4"), ("b", "f4")])]
)
def test_arrays_are_read_only_and_aligned(tmp_path, array):
    loaded = write_bundle(tmp_path, kind="toy", name="toy", arrays={"a": array}, strings={}).array("a")
    np.testing.assert_array_equal(loaded, array, strict=True)
    assert not loaded.flags.writeable
    assert loaded.ctypes.data % 64 == 0


def test_overwriting_the_files_does_not_affect_an_open_bundle(tmp_path):
    bundle = write_toy_bundle(tmp_path, 100_000)
    array = bundle.array("a")
    for path in tmp_path.iterdir():
        path.write_bytes(b"")  # `cp` truncates in place, which raises SIGBUS in a process that maps the file
    assert array[-1] == 99_999
    assert bundle.array("a")[-1] == 99_999
    assert bundle.strings == {"b": ["é"]}


@pytest.mark.parametrize(
    "path", sorted([*SHIPPED.glob("*/manifest.json"), *RELEASE_0_1.glob("*/manifest.json")])
)
def test_an_unedited_bundle_keeps_its_version(path):
    assert Bundle(path.parent).manifest.version == json.loads(path.read_text())["version"]


def copy_edited_model(directory, old_text, new_text):
    manifest = shutil.copytree(RELEASE_0_1 / "topics", directory / "model") / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old_text, new_text))
    return manifest.parent


def test_an_edited_parameter_changes_the_version(tmp_path):
    version = Bundle(copy_edited_model(tmp_path, '"top":', '"top": 2, "former_top":')).manifest.version
    original_version = Bundle(RELEASE_0_1 / "topics").manifest.version
    assert version != original_version
    assert version.partition("+")[0] == original_version.partition("+")[0]


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ('"top":', '"tpo":', "has no parameter 'top'"),
        ('"top":', '"top": "two", "former_top":', "the parameter 'top' is 'two'"),
        ('"kind":', '"kidn":', "missing required field `kind`"),
    ],
)
def test_a_damaged_key_is_named(tmp_path, old_text, new_text, message):
    with pytest.raises(BundleError, match=message):
        Pipeline(model=[copy_edited_model(tmp_path, old_text, new_text)])


def test_a_missing_array_or_string_is_named(tmp_path):
    bundle = write_toy_bundle(tmp_path)
    with pytest.raises(BundleError, match=r"has no file 'c\.npy'"):
        bundle.array("c")
    with pytest.raises(BundleError, match="has no key 'c'"):
        bundle.strings["c"]


def test_a_failed_write_names_the_cause_and_keeps_the_old_model(tmp_path):
    version = write_toy_bundle(tmp_path / "model").manifest.version
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(BundleError, match=r"Cannot write the model to .*model: File too large"):
            write_toy_bundle(tmp_path / "model", 1 << 18)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Bundle(tmp_path / "model").manifest.version == version
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
