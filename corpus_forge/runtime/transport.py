"""How a job travels through a third-party runner, and how its trial travels back."""

import base64
import hashlib
import zlib
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from corpus_forge.checks.plain_data import convert_to_plain_data
from corpus_forge.errors import ForgeError
from corpus_forge.runtime.job import Job
from corpus_forge.trial import Trial
from corpus_forge.util.json_io import encode_json_lines

_USER_MESSAGE_SEPARATOR = "\n\n"


class Chat(NamedTuple):
    """A case as a system message and a user message."""

    system: str | None
    user: str

    def compute_checksum(self) -> int:
        """Return a checksum that detects a runner's changes to either message."""
        return zlib.crc32(_encode_text(self.user), zlib.crc32(_encode_text(repr(self.system))))


def build_chat(job: Job) -> Chat:
    """Return the prompt that a runner sends for `job`."""
    return Chat(job.system_message, f"{job.task}{_USER_MESSAGE_SEPARATOR}{job.document}")


class ExportedJob(Job, frozen=True, omit_defaults=True):
    """A job without its environment and its attachment's content, which an export stores once."""

    export_id: str | None = None
    chat_checksum: int | None = None
    """Set in a packed job, whose document travels only in the chat."""

    def matches_chat(self, chat: Chat) -> bool:
        """Return whether a runner delivered the prompt of this job unchanged."""
        if self.chat_checksum is None:
            return chat == build_chat(self)
        return isinstance(chat.user, str) and chat.compute_checksum() == self.chat_checksum


def pack_job(job: ExportedJob, chat: Chat | None = None) -> str:
    """Return `job` without its document, in base64, which no runner's templates can alter.

    With `chat`, the job has its checksum, and `unpack_job` takes the document from the prompt.
    """
    job = replace(job, document="", chat_checksum=chat and chat.compute_checksum())
    return base64.b64encode(msgspec.json.encode(job)).decode()


def unpack_job(packed_job: str, user_message: object = None) -> ExportedJob:
    """Return the job that `pack_job` encoded, with the document that `user_message` holds.

    Raises:
        ForgeError: `packed_job` is not a packed job.
    """
    try:
        job = msgspec.json.decode(base64.b64decode(packed_job, validate=True), type=ExportedJob)
    except ValueError:
        raise ForgeError(
            "the runner changed a case before it reached the agent. Export it again, and run it "
            "with no converter or plugin."
        ) from None
    if job.chat_checksum is None or not isinstance(user_message, str):
        return job
    return replace(job, document=user_message.removeprefix(job.task + _USER_MESSAGE_SEPARATOR))


def get_attachment_path(case_id: str) -> str:
    """Return the path of a case's attachment, relative to its export."""
    return f"attachments/{hashlib.sha256(case_id.encode()).hexdigest()[:32]}"


def encode_trial(trial: Trial) -> str:
    """Return `trial` as one line of plain results, without the line end."""
    return encode_json_lines([trial]).decode().removesuffix("\n")


def decode_trial(text: object, case_id: str, stamp: str) -> Trial | None:
    """Return the trial that `encode_trial` wrote for this case, or None for any other `text`.

    A model never sees the stamp, so its own output cannot pass for a trial.
    """
    trial = _decode_object(text, Trial)
    return trial if trial and (trial.case_id, trial.stamp) == (case_id, stamp) else None


class _TargetResponse(msgspec.Struct):
    response: Any
    case: tuple[str, str | None]
    """The id and the stamp."""


def encode_target_response(response: object, job: Job) -> str:
    """Return an SDK's response as text, for a runner that stores nothing but text."""
    wrapper = _TargetResponse(convert_to_plain_data(response), (job.case_id, job.stamp))
    return msgspec.json.encode(wrapper).decode()


def decode_target_response(reply: object, case_id: str, stamp: str | None) -> object:
    """Return the response that `encode_target_response` wrote for this case, or else `reply`."""
    wrapper = _decode_object(reply, _TargetResponse)
    return wrapper.response if wrapper and wrapper.case == (case_id, stamp) else reply


def _decode_object[T](text: object, struct_type: type[T]) -> T | None:
    """Return `text` as a `struct_type`, or None if it is not the JSON of one."""
    if not (isinstance(text, str) and text.startswith("{")):
        return None
    try:
        return msgspec.json.decode(text, type=struct_type)
    except ValueError, RecursionError:
        return None


def _encode_text(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
