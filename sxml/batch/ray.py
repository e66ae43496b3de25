"""`parse_table` over a Ray Data dataset."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from sxml.batch.layout import Layout, RowOptions
from sxml.batch.problems import require
from sxml.config import SxmlConfig


def parse_dataset(dataset: Any, config: SxmlConfig | None = None, **options: Unpack[RowOptions]) -> Any:
    """The rows of `parse_table`, without `line`: a dataset's records have no numbers, so keep an id."""
    require("ray.data", "ray")
    Layout(config, **options)  # Wrong options fail here, and not later on the cluster.
    return dataset.map_batches(
        partial(_parse_batch, config, options), batch_format="pyarrow", batch_size=None, zero_copy_batch=True
    )


def _parse_batch(config: SxmlConfig | None, options: RowOptions, table: Any) -> Any:
    from sxml.batch.arrow import parse_table

    return parse_table(table, config, **options).drop_columns("line")
