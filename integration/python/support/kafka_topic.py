"""Topics as an independent client sees them: Confluent's, which brings its own librdkafka."""

import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

from support.waiting import TIMEOUT_S, wait_until


class Message(NamedTuple):
    key: bytes | None
    value: bytes | None
    timestamp: int
    headers: tuple[tuple[str, bytes | None], ...] = ()


class Topic:
    """A new topic. `config` is that of the topic, with underscores for dots."""

    def __init__(self, address: str, partitions: int = 1, **config: str) -> None:
        self.name = f"topic-{uuid.uuid4().hex[:8]}"
        self.partitions = partitions
        self._settings: dict[str, Any] = {
            "bootstrap.servers": address,
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
        }
        self.admin = AdminClient(self._settings)
        self._producer = Producer(self._settings)
        self.create(**config)

    def create(self, **config: str) -> None:
        dotted = {name.replace("_", "."): value for name, value in config.items()}
        topic = NewTopic(self.name, self.partitions, replication_factor=1, config=dotted)
        self._await(self.admin.create_topics([topic]))
        self._await_leaders()

    @staticmethod
    def _await(futures: dict[Any, Any]) -> None:
        for future in futures.values():
            future.result(TIMEOUT_S)

    def _await_leaders(self) -> None:
        def are_known() -> bool:
            known = self._producer.list_topics(timeout=TIMEOUT_S).topics.get(self.name)
            return known is not None and len(known.partitions) == self.partitions

        wait_until(are_known, f"the partitions of {self.name}")

    def grow_to(self, partitions: int) -> None:
        self._await(self.admin.create_partitions([NewPartitions(self.name, partitions)]))
        self.partitions = partitions
        self._await_leaders()

    def delete(self) -> None:
        self._await(self.admin.delete_topics([self.name]))

    def delete_before(self, offset: int) -> None:
        """Does to the first partition what retention does."""
        self._await(self.admin.delete_records([TopicPartition(self.name, 0, offset)]))

    def write(self, messages: Iterable[Message], partition: int = 0) -> None:
        self._send(self._producer, messages, partition)

    def begin(self, messages: Iterable[Message], partition: int = 0) -> Producer:
        """Writes in a transaction, which the caller commits or aborts."""
        producer = Producer({**self._settings, "transactional.id": uuid.uuid4().hex})
        producer.list_topics(self.name, TIMEOUT_S)
        producer.init_transactions(TIMEOUT_S)
        producer.begin_transaction()
        self._send(producer, messages, partition)
        return producer

    def _send(self, producer: Producer, messages: Iterable[Message], partition: int) -> None:
        errors: list[KafkaError | None] = []
        for key, value, timestamp, headers in messages:
            producer.produce(
                self.name,
                value,
                key,
                partition,
                on_delivery=lambda error, _: errors.append(error),
                timestamp=timestamp,
                headers=list(headers),
            )
        assert producer.flush(TIMEOUT_S) == 0
        assert not any(errors), errors

    def follow(self, isolation: str = "read_committed") -> "Follower":
        return Follower(self, {**self._settings, "isolation.level": isolation})

    def read(self, isolation: str = "read_committed") -> list[Message]:
        """All that it holds now."""
        follower = self.follow(isolation)
        follower.read_to_end()
        follower.close()
        return follower.messages


class Follower:
    """Reads a topic from its beginning into `messages`."""

    def __init__(self, topic: Topic, settings: dict[str, Any]) -> None:
        self.messages: list[Message] = []
        self._unfinished = set(range(topic.partitions))
        self._consumer = Consumer(
            {
                **settings,
                "group.id": "unused",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 50,
            }
        )
        self._consumer.assign(
            [TopicPartition(topic.name, index, OFFSET_BEGINNING) for index in self._unfinished]
        )

    def poll(self) -> list[Message]:
        """Adds what has arrived, and returns all messages so far."""
        for each in self._consumer.consume(100_000, timeout=0):
            if (error := each.error()) is None:
                headers: Any = tuple(each.headers() or ())
                self.messages.append(
                    Message(each.key(), each.value(), each.timestamp()[1], headers)
                )
            else:
                assert error.code() == KafkaError._PARTITION_EOF, error
                self._unfinished.discard(each.partition())
        return self.messages

    def read_to_end(self) -> None:
        def has_ended() -> bool:
            self.poll()
            return not self._unfinished

        wait_until(has_ended, "the end of the topic")

    def close(self) -> None:
        self._consumer.close()
