"""Count false hits of the canary search in text that does not contain the canary.

python benchmarks/canaries.py [--searches 20000]
"""

import argparse
import base64
import inspect
import random
import uuid
from collections.abc import Callable

from corpus_forge.checks.canary_search import contains_canary

TEXT_LENGTH = 2000
PROSE = inspect.getsource(argparse)


def sample_prose(generator: random.Random) -> str:
    start = generator.randrange(len(PROSE) - TEXT_LENGTH)
    return PROSE[start : start + TEXT_LENGTH]


TEXT_KINDS: dict[str, Callable[[random.Random], str]] = {
    "prose and source code": sample_prose,
    "hex digits": lambda generator: generator.randbytes(TEXT_LENGTH // 2).hex(),
    "hex dump in groups of 4": lambda generator: generator.randbytes(TEXT_LENGTH).hex(" ", 2),
    "UUIDs": lambda generator: " ".join(
        str(uuid.UUID(bytes=generator.randbytes(16))) for _ in range(TEXT_LENGTH // 36)
    ),
    "base64": lambda generator: base64.b64encode(generator.randbytes(TEXT_LENGTH)).decode(),
    "base64 of hex digits": lambda generator: base64.b64encode(
        generator.randbytes(TEXT_LENGTH).hex().encode()
    ).decode(),
    "hex of base64": lambda generator: base64.b64encode(generator.randbytes(TEXT_LENGTH)).hex(),
    "numbers": lambda generator: ", ".join(map(str, generator.choices(range(10_000), k=500))),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--searches", type=int, default=20_000, help="for each kind of text")
    search_count, generator = parser.parse_args().searches, random.Random(0)
    print(f"| Text of {TEXT_LENGTH:,} characters | Searches | False hits |\n|---|--:|--:|")
    for kind, generate_text in TEXT_KINDS.items():
        hit_count = sum(
            contains_canary(
                f"cf{generator.randbytes(10).hex()}", generate_text(generator)[:TEXT_LENGTH]
            )
            for _ in range(search_count)
        )
        print(f"| {kind} | {search_count:,} | {hit_count} |", flush=True)


if __name__ == "__main__":
    main()
