"""The event log keeps its files open while a run writes, and the UI still follows the run."""

import time
from uuid import uuid4

from dagster import EventLogEntry

from mortgage_assets.defs.event_log import EventLog
from mortgage_assets_tests.support import wait_for


def entry(run_id, message):
    return EventLogEntry(None, "INFO", message, run_id, time.time())


def test_a_watcher_sees_each_event_and_closing_leaves_whole_files(tmp_path):
    writer, watcher = EventLog(str(tmp_path)), EventLog(str(tmp_path))
    run_id, seen = str(uuid4()), []
    try:
        writer.store_event(entry(run_id, "first"))
        watcher.watch(run_id, None, lambda event, _: seen.append(event.user_message))
        for message in ("second", "third"):
            writer.store_event(entry(run_id, message))
            wait_for(lambda message=message: message in seen, seconds=20)
        assert (tmp_path / f"{run_id}.db-wal").exists()
    finally:
        watcher.dispose()
        writer.dispose()
    assert seen == ["first", "second", "third"]
    assert not list(tmp_path.glob("*-wal"))
    assert len(EventLog(str(tmp_path)).get_logs_for_run(run_id)) == 3
