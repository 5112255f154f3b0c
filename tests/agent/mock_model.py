"""A mock of a local model's server, and builders for its proposals."""

import json

from tests.support.site import Reply

PATH = "/v1/chat/completions"


def plan(surface, target=None, **fields):
    intent = {"kind": "operate", "surface": surface, "goal": "Do it", "target": target, **fields}
    return {"kind": "plan", "intents": [intent]}


def act(action, **fields):
    return {"kind": "act", "action": action, **fields}


def finish(summary="All done.", outcome="pass", **fields):
    return {"kind": "finish", "outcome": outcome, "summary": summary, **fields}


def answer(text):
    return {"kind": "answer", "text": text}


class MockModel:
    """Replies with each proposal in turn, then repeats the last. A string is sent as it is."""

    def __init__(self, site, *proposals):
        self.proposals, self.prompts = proposals, []
        site.routes[PATH] = self
        self.env = {
            "SKFIY_ASSISTANT_AGENT": "openai",
            "SKFIY_ASSISTANT_AGENT_URL": f"{site.url}/v1",
            "SKFIY_ASSISTANT_AGENT_MODEL": "mock",
        }

    def __call__(self, request):
        proposal = self.proposals[min(len(self.prompts), len(self.proposals) - 1)]
        self.prompts.append(json.loads(request.body)["messages"][-1]["content"])
        content = proposal if isinstance(proposal, str) else json.dumps({"proposal": proposal})
        return Reply(json.dumps({"choices": [{"message": {"content": content}}]}))
