"""Compares each of skfiy's answers with what really happened, and counts the wrong ones."""

from dataclasses import dataclass, field

# Real apps are slow on a busy machine. A step answers as soon as its work ends.
TIMEOUT = 30


@dataclass
class Tally:
    steps: int = 0
    false_passes: list = field(default_factory=list)
    missed_effects: list = field(default_factory=list)
    other_faults: list = field(default_factory=list)

    @property
    def faults(self):
        return self.false_passes + self.missed_effects + self.other_faults

    def works(self, run, command, witness=lambda: True, shows=None):
        """Run a step whose effect `witness` must confirm, and whose answer must contain `shows`.

        A step with no witness of its own, such as opening a menu, is needed by a later one.
        """
        answer = self._take(run, command)
        if not witness():
            passed = answer.status == "OBSERVED"
            (self.false_passes if passed else self.other_faults).append(answer)
        elif answer.status != "OBSERVED":
            sent = answer.exit_code == 1
            (self.missed_effects if sent else self.other_faults).append(answer)
        elif shows and shows not in answer:
            self.missed_effects.append(answer)
        return answer

    def does_nothing(self, run, command, state, status="NO_EFFECT", timeout=TIMEOUT):
        """Run a step that must end with `status` and leave the app's `state()` unchanged."""
        before = state()
        answer = self._take(run, command, timeout)
        if answer.status == "OBSERVED":
            self.false_passes.append(answer)
        elif answer.status != status or state() != before:
            self.other_faults.append(answer)
        return answer

    def _take(self, run, command, timeout=TIMEOUT):
        self.steps += 1
        # After one fault, later targets may never appear.
        return run(f"{command} --timeout {1 if self.faults else timeout}")
