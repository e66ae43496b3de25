import re
import site
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sxml.batch import parse_files
from tests.batch.logs import CONFIG, chat, numbered
from tests.support import ROOT


@pytest.fixture
def ray(monkeypatch, tmp_path):
    # Even with reporting off, Ray asks the cloud metadata addresses where it runs, unless this file exists.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("PYTHONUSERBASE", site.getuserbase())
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # one machine, on loopback, on any system
    monkeypatch.setenv("RAY_TQDM_PATCH_PRINT", "0")  # or it replaces `print` for all later tests
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # which it replaces too
    ray = pytest.importorskip("ray")
    ray.init(
        address="local",
        num_cpus=2,
        resources={"TPU": 0},  # or it asks them about those
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        object_store_memory=100 << 20,
    )
    yield ray
    ray.shutdown()


def test_a_dataset_gives_the_rows_of_the_command(ray, tmp_path):
    from sxml.batch import parse_dataset

    table = pa.Table.from_pylist([*numbered(300), {"id": 300, "out": None}, {"id": 301, "out": "<think>cut"}])
    pq.write_table(table, tmp_path / "in.parquet")
    options = {"field": "out", "keep": "id", "extract": True}
    parse_files(tmp_path / "in.parquet", CONFIG, output=tmp_path / "out.parquet", **options)
    dataset = ray.data.from_arrow([table.slice(0, 100), table.slice(100)])
    rows = sorted(parse_dataset(dataset, CONFIG, **options).take_all(), key=lambda row: row["id"])
    assert rows == pq.read_table(tmp_path / "out.parquet").drop_columns(["file", "line"]).to_pylist()

    # Each block stands alone: one may have no readable row, and a frame's objects stay as they are.
    calls = [chat(None, tool_calls=[{"name": "f", "arguments": one}]) for one in ({"x": 1}, {"y": 2})]
    frames = [pd.DataFrame({"other": [1]}), pd.DataFrame(calls)]
    mixed = parse_dataset(ray.data.from_pandas(frames), dialect="hermes").take_all()
    assert sorted(
        row["errors"][0]["kind"] if row["errors"] else row["tool_calls"][0]["arguments"] for row in mixed
    ) == ["unknown_shape", '{"x":1}', '{"y":2}']

    # The example in the docs runs here, on this Ray, and nowhere else.
    [example] = re.findall(
        r'(?s)```python title="job.py"\n(.*?)```', (ROOT / "docs/batch.md").read_text("utf-8")
    )
    (tmp_path / "logs").mkdir()
    pq.write_table(table.rename_columns(["id", "reply"]), tmp_path / "logs/a.parquet")
    exec(example.replace("/mnt/shared", tmp_path.as_posix()), {})
    answers = pq.read_table(tmp_path / "rows").sort_by("id")["answer"]
    assert answers.to_pylist() == [row["answer"] for row in rows]
    assert print.__module__ == "builtins"
