from contextvars import copy_context
from types import SimpleNamespace

from skfiy.core.passwords import SecretInputs
from skfiy.fronts.mcp_tools import ToolSpelling
from skfiy.model.commands import Act, Begin
from skfiy.model.fixes import current_spelling


def test_a_gates_reason_is_spelled_for_a_person_even_over_mcp():
    began = SimpleNamespace(url="https://app.test/", command=Begin())
    inputs = SecretInputs(None, SimpleNamespace(secrets=None), began, began.url)
    context = copy_context()
    context.run(current_spelling.set, ToolSpelling())
    fill = Act(action="fill", name="Password", secret="password")
    assert context.run(inputs.why_gated, fill, "https://other.test/").endswith("--allow-origin")
