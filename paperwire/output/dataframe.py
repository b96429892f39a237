"""`paperwire.to_dataframe`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from paperwire.output.columns import COLUMNS
from schemas.event import Event
from schemas.paper import Rejected

if TYPE_CHECKING:
    import pandas

_NUMERIC_DTYPES = {int: "Int64", float: "float64"}


def to_dataframe(events: Iterable[Event | Rejected | Mapping[str, Any]]) -> pandas.DataFrame:
    """Return a pandas DataFrame with one row for each item of `events`, and the columns of Parquet output.

    An item is what `Pipeline.enrich` returns, or an event as a dict. The row of a `Rejected` has its cause in
    the extra column `error`, so that rows stay aligned with the input. Withdrawals are skipped.
    """
    try:
        import pandas
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "to_dataframe needs pandas. Run: pip install pandas", name="pandas"
        ) from None

    if isinstance(events, Event | Rejected | Mapping):
        raise TypeError("to_dataframe takes an iterable of events, such as [event].")
    rows = []
    for event in events:
        if isinstance(event, Rejected):
            rows.append({"id": event.id or None, "error": event.detail})
        elif not (isinstance(event, Mapping) and event.get("withdrawn")):
            typed_event = msgspec.convert(event, Event)
            rows.append({name: column.read(typed_event) for name, column in COLUMNS.items()})
    dtypes = {
        name: _NUMERIC_DTYPES[column.value_type]
        for name, column in COLUMNS.items()
        if column.value_type in _NUMERIC_DTYPES
    }
    return pandas.DataFrame(rows, columns=[*COLUMNS, "error"]).astype(dtypes)
