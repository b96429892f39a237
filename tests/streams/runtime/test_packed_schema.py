"""`PackedSchema` gives the same bytes and values as aiokafka's `Schema`."""

from io import BytesIO

from aiokafka.protocol.types import Array, Bytes, Int16, Int32, Int64, Schema
from hypothesis import given
from hypothesis import strategies as st

from streams.runtime.packed_schema import PackedSchema, pack_array_items

INT16, INT32, INT64 = (st.integers(-(2**bits), 2**bits - 1) for bits in (15, 31, 63))
ROWS = st.lists(
    st.tuples(INT32, INT16, st.none() | st.lists(st.tuples(INT64, INT64)), st.none() | st.binary(), INT64)
)


def create_schema():
    transactions = Array(("producer_id", Int64), ("first_offset", Int64))
    fields = ("a", Int32), ("b", Int16), ("c", transactions), ("d", Bytes), ("e", Int64)
    return Schema(("rows", Array(*fields)))


@given(ROWS)
def test_rows_are_encoded_and_decoded_as_by_aiokafka(rows):
    pack_array_items(schema := create_schema())
    assert isinstance(schema.fields[0].array_of, PackedSchema)
    encoded = create_schema().encode([rows])
    assert schema.encode([rows]) == encoded
    assert schema.decode(BytesIO(encoded)) == (rows,)
