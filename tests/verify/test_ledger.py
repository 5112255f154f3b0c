import json
import stat
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from skfiy.model.errors import Refused
from skfiy.verify.bookings import BookingService
from skfiy.verify.commands import FinishBooking, StartBooking, WithdrawBooking
from skfiy.verify.ledger import Ledger
from skfiy.verify.models import RequestBooking

LANES = st.sampled_from(["a", "b", "coordinator"])
PICKS = st.integers(0, 5)
REQUEST = "book request --lane {} --unit {} --scenario idle --minutes 5"


def test_twelve_lanes_race_and_one_holds_the_machine(machine):
    def at_once(commands):
        started = [machine.skfiy.start(f"{command} --json") for command in commands]
        return [json.loads(process.communicate()[0]) for process in started]

    booked = at_once(REQUEST.format(f"lane{n}", f"unit{n}") for n in range(12))
    answers = at_once(
        f"book start --id {b['id']} --lane {b['lane']} --run-id r --epoch 1" for b in booked
    )
    codes = sorted(each.get("error", {}).get("code", "a lease") for each in answers)
    assert codes == ["a lease", *["machine_busy"] * 11]
    states = [json.loads(line)["state"] for line in machine.ledger.read_text().splitlines()]
    assert states == [*["requested"] * 12, "started"]


class Bookings(RuleBasedStateMachine):
    """The ledger against a model of it, with a clock that jumps and writers that crash."""

    def __init__(self):
        super().__init__()
        self.folder, self.now = tempfile.TemporaryDirectory(), 1000.0
        self.path, self.history = Path(self.folder.name, "ledger"), b""
        self.states, self.lanes, self.epochs, self.expiry = {}, {}, set(), 0

    def teardown(self):
        self.folder.cleanup()

    @property
    def ledger(self):
        return Ledger(self.path, lambda: self.now)

    @property
    def service(self):
        return BookingService(self.ledger)

    def move(self, move, command, is_allowed, becomes):
        if is_allowed:
            move(command)
            self.states[command.id] = becomes
        else:
            with pytest.raises(Refused):
                move(command)
        return is_allowed

    def pick(self, number):
        return list(self.states)[number % len(self.states)]

    @rule(lane=st.sampled_from("ab"))
    def request(self, lane):
        asked = RequestBooking(lane=lane, unit="u", scenario="s", minutes=1)
        id = self.service.request(asked).id
        self.states[id], self.lanes[id] = "requested", lane

    @precondition(lambda self: self.states)
    @rule(number=PICKS, lane=LANES, epoch=st.integers(0, 3))
    def start(self, number, lane, epoch):
        id = self.pick(number)
        is_free = "started" not in self.states.values() and epoch not in self.epochs
        may = is_free and (self.states[id], self.lanes[id]) == ("requested", lane)
        if self.move(
            self.service.start,
            StartBooking(id=id, lane=lane, run_id="r", epoch=epoch),
            may,
            "started",
        ):
            self.epochs.add(epoch)
            self.expiry = self.now + 60

    @precondition(lambda self: self.states)
    @rule(number=PICKS, lane=LANES, way=st.sampled_from(["finish", "withdraw", "recover"]))
    def end_booking(self, number, lane, way):
        id = self.pick(number)
        state, is_own = self.states[id], self.lanes[id] == lane
        may, with_reason = (
            is_own or lane == "coordinator",
            WithdrawBooking(id=id, lane=lane, reason="x"),
        )
        if way == "finish":
            finish = FinishBooking(id=id, lane=lane, cleaned=True)
            self.move(self.service.finish, finish, is_own and state == "started", "finished")
        elif way == "withdraw":
            self.move(self.service.withdraw, with_reason, may and state == "requested", "withdrawn")
        else:
            has_expired = state == "started" and self.now >= self.expiry
            self.move(self.service.recover, with_reason, may and has_expired, "recovered")

    @rule(seconds=st.sampled_from([30, 60]))
    def wait(self, seconds):
        self.now += seconds

    @precondition(lambda self: self.history)
    @rule(length=st.integers(1, 60))
    def crash_while_writing(self, length):
        self.path.write_bytes(self.history + self.history[:length])

    @invariant()
    def ledger_matches_the_model_and_only_grows(self):
        bookings = self.ledger.bookings()
        assert {id: each.state for id, each in bookings.items()} == self.states
        assert all(each.cleaned == (each.state == "finished") for each in bookings.values())
        data = self.path.read_bytes() if self.path.exists() else b""
        assert data.startswith(self.history)
        self.history = data[: data.rfind(b"\n") + 1]


TestBookings = Bookings.TestCase
TestBookings.settings = settings(
    max_examples=40, stateful_step_count=40, derandomize=True, deadline=None, database=None
)


def test_bad_input_and_a_changed_history_name_their_cause(machine):
    skfiy = machine.skfiy
    assert skfiy("book list", env={"SKFIY_BOOKING_LEDGER": None}).status == "no_ledger"
    assert "one word" in skfiy(REQUEST.format("'=two words'", "u"))
    assert skfiy("book start --id b0 --lane a --run-id r --epoch 1").status == "unknown_booking"
    id = machine.book()
    assert skfiy(f"book finish --id {id} --lane ui").status == "usage"
    assert skfiy(f"book finish --id {id} --lane ui --cleaned --epoch 2").status == "wrong_attempt"
    changed = machine.ledger.read_text().replace('"minutes":20', '"minutes":90')
    for text, place in ((changed, "ledger.jsonl:2"), ("my notes", "ledger.jsonl:1")):
        machine.ledger.write_text(text)
        answer = skfiy(REQUEST.format("a", "u"))
        assert (answer.status, place in answer) == ("ledger_damaged", True)
        assert machine.ledger.read_text() == text


@pytest.mark.parametrize(("folder", "files"), [(0o770, 0o660), (0o755, 0o600), (0o1777, 0o600)])
def test_a_group_shares_the_ledger_if_it_shares_the_folder(machine, tmp_path, folder, files):
    tmp_path.chmod(folder)
    machine.book()
    assert machine.finish()["cleaned"]
    for path in (machine.ledger, *map(machine.file, ("lease.json", "lease.lock", "stop"))):
        assert stat.S_IMODE(path.stat().st_mode) == files
