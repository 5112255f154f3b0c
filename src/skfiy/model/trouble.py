"""An error as part of an answer."""

from skfiy.model.data import Data
from skfiy.model.errors import SkfiyError


class Trouble(Data):
    """What kept a scenario, a batch or a sweep from its end."""

    code: str
    message: str
    fix: str

    @classmethod
    def of(cls, error: SkfiyError) -> "Trouble":
        return cls(error.code, error.message, error.fix)
