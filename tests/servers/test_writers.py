"""SQLite's writers take turns."""

import json

WRITERS = """
    import json, threading, time
    from django.db import OperationalError, connection, transaction
    from annotation import audit
    from annotation.models import AuditEntry
    from jobs.outages import outage_behind

    def waiting(work):
        thread = threading.Thread(target=work)
        thread.start()
        time.sleep(0.15)
        return thread

    def impatient():
        connection.cursor().execute("PRAGMA busy_timeout = 50")
        try:
            audit.record(None, "never")
        except OperationalError as error:
            said.append(outage_behind(error))

    said = []
    with transaction.atomic():
        waiting(impatient).join()
        threads = []
        for number in range(6):
            write = lambda name=str(number): audit.record(None, name)
            threads.append(waiting(transaction.atomic(write) if number % 2 else write))
    audit.record(None, "the holder again")
    for thread in threads:
        thread.join()
    print(json.dumps([said, [entry.action for entry in AuditEntry.objects.order_by("pk")]]))
"""


def test_writers_are_served_in_the_order_they_came_and_still_time_out(site):
    said, written = json.loads(site.python(WRITERS))
    assert said == ["The database is too busy to answer."]
    assert [name for name in written if name.isdigit()] == list("012345")
    assert written[0] == "0"
