"""The providers through which the agent reaches a model: Codex, Claude Code and an HTTP endpoint.

The caller's environment chooses one. A provider only proposes, so its own tools are turned off.
"""

import asyncio
import json
import re
import shutil
import socket
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar
from urllib.parse import urlsplit

import msgspec

from skfiy.companion.agent.protocol import Prompt, ReplyT, schema_of
from skfiy.companion.agent.sign_in import claude_code_sign_in, codex_sign_in
from skfiy.host.processes import Cleanup, ManagedProgram
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Fault, suggest
from skfiy.policy.origins import origin_of

EventT = TypeVar("EventT")

PROVIDER_VARIABLE = "SKFIY_ASSISTANT_AGENT"
MODEL_VARIABLE = f"{PROVIDER_VARIABLE}_MODEL"
TIMEOUT_VARIABLE = f"{PROVIDER_VARIABLE}_TIMEOUT_MS"
DIRECTORY_VARIABLE = f"{PROVIDER_VARIABLE}_CWD"
URL_VARIABLE = f"{PROVIDER_VARIABLE}_URL"
KEY_VARIABLE = f"{PROVIDER_VARIABLE}_KEY"
DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS = 45_000, 3_600_000
MAX_REPLY_BYTES = 1024 * 1024
COMPLETIONS_PATH = "/chat/completions"
NO_PROVIDER_HINT = 'Plain requests, such as "run pwd", need no provider.'
STDIO_WRAPPER = ("/bin/sh", "-c", 'exec "$@" <&3 >&4 3<&- 4>&-', "skfiy")
"""Runs a program with its standard input and output on the channel of a `ManagedProgram`."""

CODEX_FLAGS = (
    *("--json", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check"),
    *("--sandbox", "read-only", "-c", 'approval_policy="never"', "-c", 'web_search="disabled"'),
    *("-c", "analytics.enabled=false"),
)
CODEX_DISABLED_FEATURES = (
    *("shell_tool", "view_image", "multi_agent", "apps", "plugins", "hooks", "goals"),
    *("image_generation", "computer_use", "browser_use", "sleep_tool", "shell_snapshot"),
    *("unbounded_connection_retries", "code_mode_host"),
)
"""These are turned off because Codex's read-only sandbox would still let it read files."""
CLAUDE_CODE_FLAGS = (
    *("--print", "--output-format", "stream-json", "--verbose", "--tools", ""),
    *("--strict-mcp-config", "--safe-mode", "--restricted", "--setting-sources", ""),
    *("--no-session-persistence", "--disable-slash-commands", "--permission-mode", "dontAsk"),
)
_SIGNED_OUT = re.compile(r"\b401\b|unauthori[sz]ed|not logged in|/login|api[ _-]key", re.IGNORECASE)


class Provider(ABC):
    """Gets a valid reply from a model within a time limit."""

    name: ClassVar[str]
    how_to_sign_in: ClassVar[str]

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._model = self._setting(MODEL_VARIABLE)
        timeout = self._setting(TIMEOUT_VARIABLE) or str(DEFAULT_TIMEOUT_MS)
        if not re.fullmatch(r"[0-9]{1,7}", timeout) or not 0 < int(timeout) <= MAX_TIMEOUT_MS:
            fix = f"Give milliseconds from 1 to {MAX_TIMEOUT_MS}, such as {DEFAULT_TIMEOUT_MS}."
            raise BadInput("bad_setting", f"{TIMEOUT_VARIABLE} is {timeout!r}.", fix)
        self._timeout_seconds = int(timeout) / 1000

    def __str__(self) -> str:
        return f"{self.name} ({self._model})" if self._model else self.name

    @abstractmethod
    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str | bytes:
        """Returns the model's raw reply. If it is cancelled, it must leave nothing running."""

    async def propose(self, prompt: Prompt, reply_type: type[ReplyT]) -> ReplyT:
        """Returns the model's reply. After one that is not valid, the model gets one more try."""
        try:
            return await self._attempt(prompt, reply_type)
        except (msgspec.DecodeError, RecursionError) as error:
            prompt = prompt.with_error(str(error)[:300])
        try:
            return await self._attempt(prompt, reply_type)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._bad_reply(f"twice gave no valid proposal: {quote(str(error))}") from None

    async def _attempt(self, prompt: Prompt, reply_type: type[ReplyT]) -> ReplyT:
        try:
            async with asyncio.timeout(self._timeout_seconds):
                reply = await self._complete(prompt, schema_of(reply_type))
        except TimeoutError:
            message = f"{self.name} did not answer within {self._timeout_seconds:g} s."
            fix = f"Check its connection and its sign-in, or raise {TIMEOUT_VARIABLE}."
            raise Fault("provider_timeout", message, fix) from None
        return msgspec.json.decode(reply, type=reply_type)

    def _setting(self, variable: str) -> str:
        return self._caller.env.get(variable, "").strip()

    def _failure(self, output: str) -> Fault:
        """Translates the provider's own error text."""
        if _SIGNED_OUT.search(output):
            return self._signed_out()
        message = f"{self.name} failed: {quote(output.strip()[-400:], 400)}."
        fix = f"Check that it works by itself. {NO_PROVIDER_HINT}"
        return Fault("provider_failed", message, fix)

    def _signed_out(self) -> Fault:
        return Fault("provider_signed_out", f"{self.name} is not signed in.", self.how_to_sign_in)

    def _bad_reply(self, problem: str) -> Fault:
        fix = "Try again, or use a model that follows a JSON schema."
        return Fault("provider_babbled", f"{self.name} {problem}.", fix)

    def _check_size(self, size: int) -> None:
        if size > MAX_REPLY_BYTES:
            raise self._bad_reply(f"sent more than {MAX_REPLY_BYTES} bytes")


class ProgramProvider(Provider):
    """A provider that is a program on this machine. The program ends when skfiy does."""

    program: ClassVar[str]
    program_variable: ClassVar[str]
    extra_env: ClassVar[Mapping[str, str]] = {}

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        program = self._setting(self.program_variable) or self.program
        name = str(caller.path(program)) if "/" in program else program
        if not (found := shutil.which(name, path=caller.env.get("PATH"))):
            raise Fault(
                "provider_missing",
                f"{self.name} is not installed: there is no program {program!r}.",
                f"Install it, set {self.program_variable}, or choose another with "
                f"{PROVIDER_VARIABLE}. {NO_PROVIDER_HINT}",
            )
        self._path = str(caller.path(found))
        directory = self._setting(DIRECTORY_VARIABLE)
        self._directory = caller.path(directory) if directory else None
        if self._directory and not self._directory.is_dir():
            message = f"{DIRECTORY_VARIABLE} is {directory!r}, but there is no folder of that name."
            raise BadInput("bad_setting", message, "Name one that exists, or unset it.")

    def _model_flags(self) -> list[str]:
        return ["--model", self._model] if self._model else []

    async def _run(
        self,
        arguments: Sequence[str],
        stdin: str,
        scratch: Path,
        on_line: Callable[[bytes], None] = lambda _line: None,
        sign_in_env: Mapping[str, str] = {},
    ) -> tuple[list[bytes], str]:
        """Runs the program. Returns its lines of output, and its error text if it failed."""
        env = {key: text for key, text in self._caller.env.items() if not key.startswith("SKFIY_")}
        # In an empty folder, the program finds no project instructions to send to the model.
        empty = scratch / "empty"
        empty.mkdir(exist_ok=True)
        cleanup = Cleanup(scratch)
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                program = ManagedProgram(
                    self.name,
                    [*STDIO_WRAPPER, self._path, *arguments],
                    env={**env, **sign_in_env, **self.extra_env},
                    directory=self._directory or empty,
                    cleanup=cleanup,
                    grace=0,
                    channel=theirs,
                )
            lines = await self._communicate(ours, stdin, on_line)
            code = await program.exited
            if code == 0:
                return lines, ""
            return lines, program.output() or f"exit code {code}"
        finally:
            ours.close()
            await cleanup.run()

    async def _communicate(
        self, channel: socket.socket, stdin: str, on_line: Callable[[bytes], None]
    ) -> list[bytes]:
        loop = asyncio.get_running_loop()
        channel.setblocking(False)
        with suppress(OSError):  # The program may fail before it reads its input.
            await loop.sock_sendall(channel, stdin.encode(errors="replace"))
            channel.shutdown(socket.SHUT_WR)
        lines, rest, size = [], b"", 0
        with suppress(ConnectionResetError):
            while chunk := await loop.sock_recv(channel, 65536):
                size += len(chunk)
                self._check_size(size)
                *complete, rest = (rest + chunk).split(b"\n")
                for line in complete:
                    on_line(line)
                lines += complete
        return [*lines, rest] if rest else lines


class _CodexDetail(msgspec.Struct):
    type: str = ""
    text: str = ""
    message: str = ""


class _CodexEvent(msgspec.Struct):
    type: str = ""
    message: str = ""
    item: _CodexDetail = msgspec.field(default_factory=_CodexDetail)
    error: _CodexDetail = msgspec.field(default_factory=_CodexDetail)


class CodexProvider(ProgramProvider):
    """Runs `codex exec` with its tools turned off."""

    name = "Codex"
    program = "codex"
    program_variable = "SKFIY_CODEX_BIN"
    how_to_sign_in = "Run `codex login`."

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str:
        with _scratch_folder() as scratch:
            schema_file = scratch / "schema.json"
            schema_file.write_text(json.dumps(schema))
            sign_in = codex_sign_in(self._caller)
            arguments = ["exec", *sign_in.flags, *CODEX_FLAGS, *await self._disable_flags(scratch)]
            arguments += ["--output-schema", str(schema_file), *self._model_flags(), "-"]
            stdin = "\n\n".join(prompt)
            lines, error = await self._run(
                arguments, stdin, scratch, self._raise_if_signed_out, sign_in.env
            )
        events = [_parse_event(line, _CodexEvent) for line in lines]
        failures = [event.error.message for event in events if event.type == "turn.failed"]
        if failures or error:
            raise self._failure(failures[-1] if failures else error)
        replies = [event.item.text for event in events if event.item.type == "agent_message"]
        return replies[-1] if replies else ""

    async def _disable_flags(self, scratch: Path) -> list[str]:
        """Disables only the features that this version of Codex has, as it rejects other names."""
        lines, error = await self._run(["features", "list"], "", scratch)
        known = {word.decode(errors="replace") for line in lines for word in line.split()[:1]}
        if error or "shell_tool" not in known:
            raise self._failure(error or "its shell cannot be switched off")
        features = [name for name in CODEX_DISABLED_FEATURES if name in known]
        return [word for name in features for word in ("--disable", name)]

    def _raise_if_signed_out(self, line: bytes) -> None:
        """Fails at once, because Codex would keep retrying past the timeout."""
        event = _parse_event(line, _CodexEvent)
        if event.type == "error" and _SIGNED_OUT.search(event.message):
            raise self._signed_out()


class _ClaudeCodeEvent(msgspec.Struct):
    type: str = ""
    subtype: str = ""
    error_status: int | None = None
    is_error: bool = True
    result: str = ""
    structured_output: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)


class ClaudeCodeProvider(ProgramProvider):
    """Runs `claude --print` with its tools turned off."""

    name = "Claude Code"
    program = "claude"
    program_variable = "SKFIY_CLAUDE_CODE_BIN"
    how_to_sign_in = "Start `claude`, and use /login."
    extra_env = {
        # Otherwise an @/path in an app's text would send that file to the model.
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str | bytes:
        arguments = [*CLAUDE_CODE_FLAGS, "--json-schema", json.dumps(schema)]
        arguments += ["--system-prompt", prompt.instructions, *self._model_flags()]
        with _scratch_folder() as scratch:
            sign_in = claude_code_sign_in(self._caller, scratch)
            arguments += sign_in.flags
            lines, error = await self._run(
                arguments, prompt.data, scratch, self._raise_if_signed_out, sign_in.env
            )
        events = (_parse_event(line, _ClaudeCodeEvent) for line in lines)
        final = next((event for event in events if event.type == "result"), None)
        if final and final.subtype == "error_max_structured_output_retries":
            raise self._bad_reply("gave no valid proposal")
        # Some failures have the subtype "success", so only `is_error` can be trusted.
        if not final or final.is_error:
            raise self._failure((final and final.result) or error or "it gave no result")
        return bytes(final.structured_output) or final.result

    def _raise_if_signed_out(self, line: bytes) -> None:
        """Fails at once, because Claude Code would keep retrying past the timeout."""
        if _parse_event(line, _ClaudeCodeEvent).error_status == 401:
            raise self._signed_out()


class _ChatMessage(msgspec.Struct):
    content: str | None = None


class _ChatChoice(msgspec.Struct):
    message: _ChatMessage


class _ChatCompletion(msgspec.Struct):
    choices: Annotated[list[_ChatChoice], msgspec.Meta(min_length=1)]


class EndpointProvider(Provider):
    """Calls a server that has OpenAI's chat completions API, as servers for local models do."""

    name = "The endpoint"
    how_to_sign_in = f"Set {KEY_VARIABLE} to a key that it accepts."

    def __init__(self, caller: Caller) -> None:
        super().__init__(caller)
        url = self._setting(URL_VARIABLE).rstrip("/").removesuffix(COMPLETIONS_PATH)
        if not origin_of(url).startswith("http") or not self._model:
            raise BadInput(
                "bad_setting",
                f"{PROVIDER_VARIABLE}=openai needs an http or https {URL_VARIABLE}, "
                f"and {MODEL_VARIABLE}.",
                "A URL looks like http://localhost:11434/v1.",
            )
        if not urlsplit(url).path:
            url += "/v1"
        self._url, self._key = url + COMPLETIONS_PATH, self._setting(KEY_VARIABLE)

    def __str__(self) -> str:
        return f"{self._model} at {origin_of(self._url)}"

    async def _complete(self, prompt: Prompt, schema: dict[str, Any]) -> str:
        # Some servers enforce the schema without showing it to the model.
        instructions = f"{prompt.instructions}\n\nThe schema: {json.dumps(schema)}"
        json_schema = {"name": "proposal", "strict": True, "schema": schema}
        request = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": prompt.data},
            ],
            "response_format": {"type": "json_schema", "json_schema": json_schema},
        }
        status, body = await self._post(request)
        if status == 401:
            raise self._signed_out()
        if status != 200:
            text = body.decode(errors="replace")
            if self._key:
                text = text.replace(self._key, "[key]")
            raise self._failure(f"{status} {text[:300]}")
        return msgspec.json.decode(body, type=_ChatCompletion).choices[0].message.content or ""

    async def _post(self, request: object) -> tuple[int, bytes]:
        import httpx2

        headers = {b"Authorization": f"Bearer {self._key}".encode()} if self._key else {}
        body = b""
        try:
            # With no proxy and no redirects, the prompt goes to this address alone.
            async with (
                httpx2.AsyncClient(trust_env=False, timeout=None) as client,
                client.stream("POST", self._url, json=request, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    self._check_size(len(body))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = f"{origin_of(self._url)} does not answer: {type(error).__name__}."
            fix = f"Start the server, or correct {URL_VARIABLE}. {NO_PROVIDER_HINT}"
            raise Fault("provider_missing", message, fix) from None
        return response.status_code, body


PROVIDERS: dict[str, type[Provider]] = {
    "codex": CodexProvider,
    "claude-code": ClaudeCodeProvider,
    "openai": EndpointProvider,
}


def provider_for(caller: Caller) -> Provider:
    """Returns the provider that the caller's environment chooses. Raises if it is not set up."""
    name = caller.env.get(PROVIDER_VARIABLE, "").strip().lower() or "codex"
    if name not in PROVIDERS:
        message = f"{PROVIDER_VARIABLE} is {name!r}, which names no provider."
        raise BadInput("bad_setting", message, suggest(name, PROVIDERS))
    return PROVIDERS[name](caller)


def provider_readiness(caller: Caller) -> Readiness:
    return Readiness.of(lambda: str(provider_for(caller)))


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skfiy-agent-") as folder:
        yield Path(folder)


def _parse_event(line: bytes, event_type: type[EventT]) -> EventT:
    """Decodes a line of JSON. Any other line gives an empty event."""
    try:
        return msgspec.json.decode(line, type=event_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return event_type()
