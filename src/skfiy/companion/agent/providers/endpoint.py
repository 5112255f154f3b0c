"""A server with OpenAI's chat completions, as those for local models have."""

import json
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec

from skfiy.companion.agent.prompts import Prompt
from skfiy.companion.agent.providers.provider import VARIABLE, WITHOUT_MODEL, Provider
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, Fault
from skfiy.policy.origins import origin_of

URL, KEY = f"{VARIABLE}_URL", f"{VARIABLE}_KEY"
PATH = "/chat/completions"


class Message(msgspec.Struct):
    content: str | None = None


class Choice(msgspec.Struct):
    message: Message


class Completion(msgspec.Struct):
    choices: Annotated[list[Choice], msgspec.Meta(min_length=1)]


class Endpoint(Provider):
    name = "The endpoint"
    how_to_sign_in = f"Set {KEY} to a key that it takes."

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        url = self._setting(URL).rstrip("/").removesuffix(PATH)
        if not origin_of(url).startswith("http") or not self._model:
            message = f"{VARIABLE}=openai needs an http or https {URL}, and {VARIABLE}_MODEL."
            raise BadInput("bad_setting", message, "A URL looks like http://localhost:11434/v1.")
        self._url = f"{url}{'' if urlsplit(url).path else '/v1'}{PATH}"

    def __str__(self) -> str:
        return f"{self._model} at {origin_of(self._url)}"

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str:
        # Some servers only hold the model to the schema, and never show it.
        instructions = f"{prompt.instructions}\n\nThe schema: {json.dumps(schema)}"
        form = {"name": "proposal", "strict": True, "schema": schema}
        body = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": prompt.data},
            ],
            "response_format": {"type": "json_schema", "json_schema": form},
        }
        status, said = await self._post(body)
        if status != 200:
            text, key = said.decode(errors="replace"), self._setting(KEY)
            raise self._failure(f"{status} {(text.replace(key, '[key]') if key else text)[:300]}")
        return msgspec.json.decode(said, type=Completion).choices[0].message.content or ""

    async def _post(self, body: object) -> tuple[int, bytes]:
        import httpx2

        key, said = self._setting(KEY), b""
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        try:
            # With no proxy and no redirect, the text goes to that address alone.
            async with (
                httpx2.AsyncClient(trust_env=False, timeout=None) as client,
                client.stream("POST", self._url, json=body, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    self._check_size(len(said := said + chunk))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = f"{origin_of(self._url)} does not answer: {type(error).__name__}."
            fix = f"Start the server, or correct {URL}. {WITHOUT_MODEL}"
            raise Fault("provider_missing", message, fix) from None
        return response.status_code, said
