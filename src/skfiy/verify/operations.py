"""`book` and `verify`. They run in the caller's process, as the guardian watches that very one."""

from skfiy.core.operation import Operation, Topic
from skfiy.model.caller import Caller
from skfiy.model.commands import Command, NoArguments
from skfiy.verify import models
from skfiy.verify.booking import models as bookings
from skfiy.verify.models import OnConfig


def _local(
    name: str, command: type[Command], summary: str, *positional: str, reads: bool = False
) -> Operation:
    async def handler(given: Command, caller: Caller) -> object:
        from skfiy.verify.commands import HANDLERS

        return await HANDLERS[name](given, caller)

    return Operation(name, command, handler, summary, positional, read_only=reads, is_local=True)


_OPERATIONS = [
    _local("book request", bookings.RequestBooking, "Ask for time on a shared test machine"),
    _local("book start", bookings.StartBooking, "Take the machine, and print the lease"),
    _local("book finish", bookings.FinishBooking, "Give the machine back, once all is closed"),
    _local("book withdraw", bookings.WithdrawBooking, "Take back a booking that has not started"),
    _local("book recover", bookings.WithdrawBooking, "Free the machine of an expired booking"),
    _local("book list", bookings.ListBookings, "List who holds it and who waits", reads=True),
    _local("verify run", models.RunAll, "Measure an app against its budget, start to end"),
    _local("verify release", models.ReleaseRun, "Write the receipt for the started lease"),
    _local("verify guardian", OnConfig, "Watch over the attempt until it ends"),
    _local("verify qualify", OnConfig, "Try the test build's hooks on the control pages"),
    _local("verify preflight", OnConfig, "See a first process draw, close and reopen"),
    _local("verify launch", models.LaunchSubject, "Validate the subject, or start it"),
    _local("verify doctor", OnConfig, "Tell how the subject is now", reads=True),
    _local("verify drive", OnConfig, "Measure three cycles of opening and closing"),
    _local("verify cleanup", models.OnAttempt, "Close the attempt, and confirm it"),
    _local("verify evidence", models.WriteEvidence, "Write a new batch of evidence"),
    _local("verify check", models.CheckBatch, "Check a batch offline", "batch", reads=True),
    _local(
        "verify check-inputs",
        models.CheckInputs,
        "Find an app's missing relative modules",
        *("root", "entry"),
        reads=True,
    ),
    _local(
        "verify features",
        models.CheckFeatures,
        "Show which routes no scenario covers",
        "map",
        reads=True,
    ),
    _local("verify hooks", NoArguments, "Show where the hooks for a test build are", reads=True),
]
topic = Topic("Verify a native app", _OPERATIONS)
