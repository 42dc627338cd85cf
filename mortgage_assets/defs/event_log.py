"""Dagster's SQLite event log, without a new database engine and a flush to disk for every event.

Dagster builds an engine, and so compiles its SQL afresh, for each of the several hundred events of a study. It then
closes the only connection, at which SQLite copies its write-ahead log into the file and waits for the disk. Each takes
longer than a small study's models. The files and their schema are Dagster's own.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy
from dagster import EventLogEntry
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SQLITE_BUSY_TIMEOUT_SECONDS,
    SqliteEventLogStorage,
)


@lru_cache(maxsize=8)
def _engine(address: str) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(
        address, poolclass=sqlalchemy.NullPool, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
    )
    # With a write-ahead log this can lose the last events in a power cut, but never damage the file.
    sqlalchemy.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))
    return engine


class EventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._idle: dict[str, sqlite3.Connection] = {}
        """By shard, a connection that does nothing, so that no other is the last to close."""
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "EventLog":
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock:
            engine = _engine(self.conn_string_for_shard(shard))
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection

    def store_event(self, event: EventLogEntry) -> None:
        super().store_event(event)
        # The UI follows a run by watching its file, and so far the event is only in the write-ahead log.
        os.utime(self.path_for_shard(event.run_id))
        with self._db_lock:
            if event.run_id not in self._idle:
                self._close_idle()
                self._open_idle(INDEX_SHARD_NAME)
                self._open_idle(event.run_id)

    def dispose(self) -> None:
        super().dispose()
        with self._db_lock:
            self._close_idle()

    def _open_idle(self, shard: str) -> None:
        path = self.path_for_shard(shard)
        self._idle[shard] = sqlite3.connect(path, timeout=SQLITE_BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        self._idle[shard].execute("PRAGMA schema_version").fetchall()  # SQLite opens the log at the first read.

    def _close_idle(self) -> None:
        for connection in self._idle.values():
            connection.close()
        self._idle.clear()
