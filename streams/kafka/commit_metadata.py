"""The metadata string that workers attach to each offset commit."""

import msgspec


class CommitMetadata(msgspec.Struct, frozen=True):
    """The ids of the topics for which a committed offset is valid. An id is empty if it is unknown.

    Kafka gives a recreated topic a new id, so a different id means that the offset no longer applies.
    """

    input_topic_id: str = ""
    output_topic_id: str = ""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    def decode(text: str | None) -> CommitMetadata:
        """Return empty ids for a commit that another tool or release 0.1 made."""
        try:
            return msgspec.json.decode(text or "{}", type=CommitMetadata)
        except msgspec.DecodeError:
            return CommitMetadata()


def is_recreated(committed_topic_id: str, current_topic_id: str | None) -> bool:
    """Return whether both ids are known and differ."""
    return bool(committed_topic_id and current_topic_id) and committed_topic_id != current_topic_id
