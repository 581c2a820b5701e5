"""The faults. The seed fixes the dice; the scheduler still decides what each fault meets."""

import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from store.files import layout
from store.records.vocabulary import IncidentStatus, TaskStatus
from tests.faults import tripwire
from tests.faults.audit import glance
from tests.faults.onlookers import Screen
from tests.faults.rig import CALLER, TALKERS, Asked
from tests.support.waiting import wait_for

_STALE_WITHIN = 15
_ACCEPTED = {"checkin": (0, 3)}


class Storm:
    def __init__(self, rig, seed, postgres):
        self.rig = rig
        self.kills = 0
        self._dice = random.Random(seed)
        self._postgres = postgres
        self._monitor = self._console = self._screen = None
        self._command_seconds = 0.1
        self._steps = []

    def rage(self, kills, seconds):
        """Until so many kills have landed, or the time is up."""
        self.revive_monitor()
        wait_for(lambda: len(self.rig.view["agents"]) > len(TALKERS), "the first agents")
        deadline, deck = time.monotonic() + seconds, []
        opening = list(dict.fromkeys(self._deck()))  # one of each, however short the run
        opening += [self._freeze_postgres] if self._postgres else []  # too slow to come often
        try:
            while opening or (self.kills < kills and time.monotonic() < deadline):
                deck = deck or self._deck()
                self.revive_monitor()
                self._resume_some()
                (opening or deck).pop()()
        finally:
            self._end_console()

    def _deck(self):
        deck = [self._kill_monitor] * 5 + [self._trip_monitor] * 7 + [self._kill_command] * 18
        deck += [self._kill_console] * 3 + [self._replace_folder] * 2
        deck += [self._replace_mailbox] + [self._fill_disk] * 2
        deck += [self._restart_postgres] * 2 if self._postgres else []
        self._dice.shuffle(deck)
        return deck

    # The monitor

    def revive_monitor(self, trip=None):
        if self._monitor is None or self._monitor.has_ended():
            self._bury_monitor()
            self._monitor = self.rig.start("monitor", trip=trip)
        return self._monitor

    def age_drafts(self):
        """A new monitor clears the drafts that kills left only once they are an hour old."""
        self._bury_monitor()
        for draft in (self.rig.root / layout.STATE).glob(".draft-*"):
            os.utime(draft, (0, 0))

    def _bury_monitor(self):
        monitor, self._monitor = self._monitor, None
        if monitor is None:
            return
        monitor.kill()
        has_begun = f"as pid {monitor.pid}\n" in monitor.output
        if monitor.was_killed:
            self._count("monitor", monitor, "running" if has_begun else "adopting")
        elif has_begun:
            self.rig.problems.append(f"a running monitor ended by itself: {monitor.log}")
        else:
            self.rig.tally["monitors that refused to start"] += 1

    def _kill_monitor(self):
        self._pass_time(self._dice.uniform(0, 0.7))
        self._bury_monitor()
        if self._dice.random() < 0.3:  # agents crash and check in with no monitor
            self._pass_time(self._dice.uniform(0, 0.5))

    def _trip_monitor(self):
        if not self._steps:  # the likeliest to double something come more often
            self._steps = tripwire.steps_around() + ["after link"] * 4 + ["after commit", "after spawn"] * 2
            self._dice.shuffle(self._steps)
        step = self._steps.pop()
        self._bury_monitor()
        passes = self._dice.randrange(8 if step.endswith(("commit", "lock")) else 2)
        monitor = self.revive_monitor(trip=(step, passes))
        for _ in range(3):  # a resumed agent gives it work of every kind
            if not monitor.has_ended():
                self._resume_some(beyond=0)
                self._pass_time(0.6, until=monitor.has_ended)
        self._bury_monitor()

    # Consoles

    def _kill_console(self):
        self._screen = screen = Screen()
        trip = (self._dice.choice(tripwire.steps_around("commit")), self._dice.randrange(3))
        console = self._console = self.rig.start(terminal=screen.path, trip=self._dice.choice((trip, None)))
        self._pass_time(10, until=lambda: b"crasher" in screen.output or console.has_ended())
        for _ in range(self._dice.randrange(4)):
            screen.press(self._dice.choice("jk13456"))
            self._pass_time(self._dice.uniform(0, 0.15))
        self._end_console()

    def _end_console(self):
        console, self._console = self._console, None
        if console is None:
            return
        console.kill()
        self._screen.close()
        with open(console.log, "ab") as log:
            log.write(self._screen.output)
        if console.was_killed:
            self._count(
                "console", console, "showing the fleet" if b"crasher" in self._screen.output else "loading"
            )
        else:
            self.rig.problems.append(f"a console ended by itself: {console.log}")

    # Commands

    def command(self, verb, target, kill_after=None, trip=None):
        """Returns whether it was killed."""
        number = self.rig.number()
        token = f"0.{800000 + number}" if verb == "checkin" else f"token-{number}."
        arguments = {
            "status": [],
            "checkin": ["--agent", target, "--risk", "0.1", "--coherence", token],
            "reply": [target, token],
            "ack": [target, "--reason", token],
        }.get(verb, [target, "--no-wait", "--reason", token])
        began = time.monotonic()
        fork = self.rig.start(verb, *arguments, trip=trip)
        fork.has_ended(within=max(0, began + (kill_after or 60) - time.monotonic()))
        fork.kill()
        if verb != "status":
            self.rig.asked.append(Asked(verb, target, token, fork.code in _ACCEPTED.get(verb, (0, 5))))
        if fork.was_killed:
            self._count("command", fork, "running")
            if kill_after is None and trip is None:
                self.rig.problems.append(f"a command hung: {fork.log}")
        elif verb == "resume" and fork.code == 0:
            self._command_seconds = min(0.5, 0.8 * self._command_seconds + 0.2 * (time.monotonic() - began))
        return fork.was_killed

    def _kill_command(self):
        verb, target = self._choose_command()
        if verb == "checkin":
            self.command(verb, target, kill_after=self._dice.uniform(0.001, 0.02))
        elif self._dice.random() < 0.5:
            self.command(verb, target, kill_after=self._dice.uniform(0.1, 1.1) * self._command_seconds)
        else:
            steps = tripwire.steps_around("commit", *(("link", "unlink") if verb == "reply" else ()))
            self.command(verb, target, trip=(self._dice.choice(steps), self._dice.randrange(2)))

    def _choose_command(self):
        dice, view = self._dice, self.rig.view
        open_incidents = [key for key, it in view["incidents"].items() if it.status is IncidentStatus.OPEN]
        questions = [key for key, it in view["tasks"].items() if it.task.status is TaskStatus.NEEDS_INPUT]
        if len(questions) < 2:
            self._ask_question()
        talker = dice.choice(TALKERS)
        is_stopped = talker in view["agents"] and view["agents"][talker].agent.runs.stopped_at
        choices = [("checkin", CALLER), ("status", "")]
        choices += [("start" if is_stopped else dice.choice(("restart", "restart", "stop")), talker)] * 2
        for verb, targets in (("resume", self.suspended()), ("ack", open_incidents), ("reply", questions)):
            choices += [(verb, dice.choice(targets))] * 2 if targets else []
        return dice.choice(choices)

    def _ask_question(self):
        """Far above the ids that the monitor is about to give out."""
        taken = [int(path.stem[5:]) for path in self.rig.root.glob("tasks/*/TASK-*.md")]
        with suppress(OSError):  # the disk is full
            self.rig.fleet.task(max(taken, default=0) + 100, "needs_input", "A question")

    def suspended(self):
        return sorted(
            name for name, view in self.rig.view["agents"].items() if view.agent.restraints.suspension
        )

    def _resume_some(self, beyond=1):
        """Only the suspended, so that no requested stop ever races with a crash."""
        if len(names := self.suspended()) > beyond:
            self.command("resume", self._dice.choice(names))

    # The surroundings

    def _fill_disk(self):
        disk, is_relentless = self.rig.disk, self._dice.random() < 0.7
        self._pass_time(self._dice.uniform(0.2, 0.6))
        if not self._postgres:  # or commits would reuse the log's old pages, and never ask for room
            with closing(sqlite3.connect(self.rig.root / layout.DATABASE, timeout=2)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        disk.fill()
        self._limit_monitor()
        try:
            for _ in range(self._dice.randrange(4, 10)):
                self._pass_time(self._dice.uniform(0.1, 0.3), until=disk.fill if is_relentless else None)
                self.command(*self._choose_command())
                if self._dice.random() < 0.15:
                    self._bury_monitor()
                self.revive_monitor()
        finally:
            disk.empty()
            self._limit_monitor()
        self.rig.tally["full disks"] += 1

    def _limit_monitor(self):
        if not self._monitor.has_ended():
            tripwire.limit_files(self._monitor.pid, self.rig.disk.file_limit)

    def _restart_postgres(self):
        self._pass_time(self._dice.uniform(0.1, 0.5))
        self._postgres.stop(immediate=self._dice.random() < 0.5)
        self.command(*self._choose_command())
        self._pass_time(self._dice.uniform(0, 0.7))
        self._postgres.start()
        self.rig.tally["PostgreSQL restarts"] += 1

    def _freeze_postgres(self):
        with self._postgres.frozen():
            frozen_at = time.monotonic()
            status = self.rig.start("status")
            self._pass_time(_STALE_WITHIN, until=lambda: self.rig.view.summary.stale)
            if not self.rig.view.summary.stale:
                self.rig.problems.append("the live view did not turn stale under a frozen database")
            if not status.has_ended(max(0, frozen_at + _STALE_WITHIN - time.monotonic())) or not status.code:
                self.rig.problems.append(
                    f"status hung, or was content, under a frozen database: {status.log}"
                )
            status.kill()
        self.rig.tally["frozen databases"] += 1

    def _replace_folder(self):
        """As a sync or a restore does. For a moment there is no folder, and then one with other inodes."""
        name = self._dice.choice(("tasks", "decisions", layout.MAILBOXES))
        folder, old = self.rig.root / name, self.rig.root.parent / f"old-{self.rig.number()}"
        self._pass_time(self._dice.uniform(0.1, 0.4))
        with self._monitor_frozen():
            if not folder.exists():
                return
            folder.rename(old)
            time.sleep(self._dice.uniform(0, 0.15))
            if name == layout.MAILBOXES:  # agents go on appending, so a copy would miss lines
                folder.mkdir()
                for mailbox in old.iterdir():
                    mailbox.rename(folder / mailbox.name)
            else:
                shutil.copytree(old, folder)
        self.rig.tally["replaced folders"] += 1

    def _replace_mailbox(self):
        """Under a monitor that has just been told of a new line in it."""
        mailbox = self.rig.root / layout.MAILBOXES / CALLER
        self._pass_time(self._dice.uniform(0.2, 0.6))
        self.command("checkin", CALLER)
        self._pass_time(self._dice.uniform(0, 0.05))
        if mailbox.exists():
            old = mailbox.rename(self.rig.root.parent / f"old-{self.rig.number()}")
            self._pass_time(self._dice.uniform(0.05, 0.3))
            Path(shutil.copytree(old, f"{old}-copy", ignore=shutil.ignore_patterns(".*"))).rename(mailbox)
            self.rig.tally["replaced folders"] += 1

    @contextmanager
    def _monitor_frozen(self):
        """Or our own copying would lose what it writes meanwhile."""
        if self._monitor.has_ended():
            yield
            return
        process = psutil.Process(self._monitor.pid)

        def is_still():
            states = (psutil.Process(thread.id).status() for thread in process.threads())
            with suppress(psutil.NoSuchProcess):
                return all(state in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE) for state in states)

        os.kill(process.pid, signal.SIGSTOP)
        try:
            wait_for(is_still, "the monitor to freeze")
            yield
        finally:
            os.kill(process.pid, signal.SIGCONT)

    def _pass_time(self, seconds, until=None):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not (until and until()):
            time.sleep(min(left, 0.02) if until else left)
        self.rig.problems += sorted(set(glance(self.rig)) - set(self.rig.problems))

    def _count(self, victim, fork, stage):
        self.kills += 1
        self.rig.tally[f"kills of a {victim}, {stage}"] += 1
        if step := tripwire.tripped_at(fork.output):
            self.rig.tally[f"of the kills, tripped {step}"] += 1
