"""Long work, each job in a process of its own: it can be stopped at once, and the server stays quick meanwhile."""

import logging
import multiprocessing
import os
import secrets
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from meshlos.errors import MeshlosError
from meshlos.progress import Progress
from meshlos.web.refusals import NotFoundError

AT_ONCE = 2
REMEMBERED = 40
FAULT = "meshlos failed at this job, which is its own fault. The terminal has the details."
KILLED = "the job was stopped, most likely for lack of memory. Try a smaller file."
UNCAUGHT_ERROR = 1  # Python's exit status

Work = Callable[[Progress], Any]  # sent to the other process, so it must pickle
Finish = Callable[[Any], Any]  # run in the server, on what the work gave


class Job:
    def __init__(self, work: Work, finish: Finish, turn: threading.Semaphore) -> None:
        self.state, self.stage, self.done = "running", "waiting for other work to finish", 0.0
        self.result: Any = None
        self.error: str | None = None
        self._process: BaseProcess | None = None
        self._lock = threading.Lock()
        threading.Thread(target=self._supervise, args=(work, finish, turn), daemon=True).start()

    def document(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("state", "stage", "done", "result", "error")}

    def cancel(self) -> None:
        """Too late once the result has been kept."""
        with self._lock:
            if self.state == "running":
                self.state = "cancelled"
                if self._process:
                    self._process.kill()

    def _supervise(self, work: Work, finish: Finish, turn: threading.Semaphore) -> None:
        try:
            with turn:
                outcome = self._outcome(work)
            with self._lock:
                if self.state == "running":
                    self.result = finish(outcome)
                    self.state = "done"
        except MeshlosError as error:
            self._fail(str(error))
        except Exception:
            logging.getLogger(__name__).exception("a job failed")
            self._fail(FAULT)

    def _outcome(self, work: Work) -> Any:
        context = multiprocessing.get_context("spawn")  # a fork would copy the server's threads and locks
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(work, sender))
        with receiver:
            with sender, self._lock:
                if self.state != "running":
                    return None
                self.stage = "starting"
                process.start()
                self._process = process
            try:
                while (message := receiver.recv())[0] == "progress":
                    self.stage, self.done = message[1], max(self.done, min(float(message[2]), 1.0))
            except (EOFError, OSError):
                process.join()
                message = ("error", FAULT if process.exitcode == UNCAUGHT_ERROR else KILLED)
            finally:
                process.join()
        if message[0] == "error":
            raise MeshlosError(message[1])
        return message[1]

    def _fail(self, message: str) -> None:
        with self._lock:
            if self.state == "running":
                self.error, self.state = message, "failed"


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._turn = threading.Semaphore(AT_ONCE)

    def start(self, work: Work, finish: Finish = lambda outcome: outcome) -> str:
        for old in [name for name, job in list(self._jobs.items()) if job.state != "running"][:-REMEMBERED]:
            self._jobs.pop(old, None)
        name = secrets.token_hex(8)
        self._jobs[name] = Job(work, finish, self._turn)
        return name

    def __getitem__(self, name: str) -> Job:
        if name not in self._jobs:
            raise NotFoundError("that job is gone, perhaps because the server was restarted. Start it again.")
        return self._jobs[name]

    def cancel_all(self) -> None:
        for job in list(self._jobs.values()):
            job.cancel()


def _run(work: Work, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the server stops its jobs
    threading.Thread(target=_die_with_server, daemon=True).start()
    sending = threading.Lock()  # progress may be reported from several threads

    def send(*message: Any) -> None:
        with sending:
            sender.send(message)

    try:
        send("result", work(lambda stage, done: send("progress", stage, done)))
    except MeshlosError as error:
        send("error", str(error))
    except Exception:  # noqa: BLE001 - shown in the terminal, and reported to the phone
        traceback.print_exc()
        send("error", FAULT)


def _die_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    wait([server.sentinel])
    os._exit(1)
