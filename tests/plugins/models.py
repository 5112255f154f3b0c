"""Mock models, as routes of a Site. Each makes the given tool calls in turn, then says "Done"."""

import json
import re

from tests.support.site import Reply


def _stream(*events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply(body, headers={"Content-Type": "text/event-stream"})


def _is_called(name, tool):
    """Each client decorates a tool's name in its own way."""
    return re.sub(r"\W", "_", name).endswith(tool)


class _Model:
    def __init__(self, calls):
        self.calls, self.results, self.last_request = calls, [], ""

    def __call__(self, request):
        body = json.loads(request.body)
        self.last_request, self.results = request.body, self.results_in(body)
        turn = len(self.results)
        if turn >= len(self.calls):
            return self.say("Done")
        tool, arguments = self.calls[turn]
        for offered in self.tools_in(body):
            if _is_called(offered["name"], tool):
                return self.call(f"call_{turn}", offered, arguments)
        return self.say(f"I was not offered {tool}")


class Responses(_Model):
    """OpenAI's Responses API."""

    path = "/v1/responses"

    def results_in(self, body):
        return [item["output"] for item in body["input"] if item["type"] == "function_call_output"]

    def tools_in(self, body):
        for space in body["tools"]:
            for tool in space.get("tools", []):
                yield {"namespace": space["name"], "name": tool["name"]}

    def call(self, id, tool, arguments):
        item = {"type": "function_call", "call_id": id, "arguments": json.dumps(arguments)}
        return self._answer(item | tool)

    def say(self, text):
        content = [{"type": "output_text", "text": text}]
        return self._answer({"type": "message", "role": "assistant", "content": content})

    def _answer(self, item):
        response = {"id": f"response_{len(self.results)}"}
        return _stream(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        )


class Messages(_Model):
    """Anthropic's Messages API."""

    path = "/v1/messages"

    def results_in(self, body):
        contents = [each["content"] for each in body["messages"]]
        blocks = [block for each in contents if isinstance(each, list) for block in each]
        return [block["content"] for block in blocks if block["type"] == "tool_result"]

    def tools_in(self, body):
        return body.get("tools", [])

    def call(self, id, tool, arguments):
        block = {"type": "tool_use", "id": id, "name": tool["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self._answer(block, delta, "tool_use")

    def say(self, text):
        delta = {"type": "text_delta", "text": text}
        return self._answer({"type": "text", "text": ""}, delta, "end_turn")

    def _answer(self, block, delta, reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"message_{len(self.results)}",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": [],
            "usage": usage,
        }
        return _stream(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        )
