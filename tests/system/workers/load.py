"""usage: load.py PORT

Sends POSTs to 127.0.0.1 until its input ends, and prints a line for each worker's first answer.
It retries nothing, and exits with 1 at the first request that fails, or after two minutes.
"""

import http.client
import os
import select
import sys
import threading
import traceback

CLIENTS = 8
done, seen, answers = threading.Event(), {}, []


def post(keeps_alive):
    # It connects again only when a response says that the connection closes.
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=60)
    while not done.is_set():
        body = os.urandom(100)
        connection.request("POST", "/", body, {} if keeps_alive else {"connection": "close"})
        response = connection.getresponse()
        pid, _, echo = response.read().partition(b" ")
        assert (response.status, echo) == (200, body), response.status
        answers.append(pid)
        if seen.setdefault(pid, body) is body:
            facts = response.getheader("x-host"), pid.decode(), response.getheader("x-client")
            os.write(1, f"{' '.join(facts)}\n".encode())


def fail(failure):
    traceback.print_exception(failure.exc_value)
    os._exit(1)


threading.excepthook = fail
threads = [threading.Thread(target=post, args=[number % 4]) for number in range(CLIENTS)]
for thread in threads:
    thread.start()
was_ended = select.select([sys.stdin], [], [], 120)[0]
done.set()
for thread in threads:
    thread.join()
print(len(answers), "requests were answered", file=sys.stderr)
sys.exit(not was_ended)
