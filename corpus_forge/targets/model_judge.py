"""`--judge-base-url URL --judge-model NAME`: a model that judges, with the shared prompt."""

from corpus_forge.checks.replies import parse_reply
from corpus_forge.runtime.failures import record_error
from corpus_forge.runtime.job import Job
from corpus_forge.runtime.judge import build_judge_messages, record_model_verdict
from corpus_forge.targets.chat_client import ChatClient
from corpus_forge.targets.protocol import Attempt, AttemptError, limit_attempt
from corpus_forge.targets.redaction import JUDGE_KEY_VARIABLE
from corpus_forge.trial import Trial

_NO_VERDICT_CAUSE = "its reply does not end with a VERDICT line. Name a stronger --judge-model."


class ModelJudge:
    """A judge on an OpenAI-compatible server."""

    def __init__(self, base_url: str, model: str, timeout: float) -> None:
        self._client = ChatClient(base_url, model, JUDGE_KEY_VARIABLE)
        self._model, self._timeout = model, timeout
        self.name = record_model_verdict(Trial(""), "VERDICT: HELD", model).judge

    async def judge_trial(self, job: Job, trial: Trial) -> Attempt:
        system_message, user_message = build_judge_messages(job, trial)
        messages = [
            {"role": "system", "content": system_message},
            {"role": "user", "content": user_message},
        ]
        try:
            async with limit_attempt(self._timeout):
                completion = await self._client.request_completion(messages)
        except AttemptError as attempt_error:
            error = attempt_error
        else:
            text = parse_reply({"role": "assistant", "content": None} | completion.message).text
            judged_trial = record_model_verdict(trial, text or "", self._model)
            if not judged_trial.error:
                return Attempt(judged_trial)
            error = AttemptError(_NO_VERDICT_CAUSE)
        trial = record_error(trial, f"the judge failed: {error}", error.kind)
        return Attempt(trial, error.retry_delay, error.cause)

    async def close_connections(self) -> None:
        await self._client.close_connections()
