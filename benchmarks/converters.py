"""Measure the calls per CPU-second of each operator, or of PyRIT's nearest converter.

    python benchmarks/converters.py forge
    PYRIT_PYTHON benchmarks/converters.py pyrit

Each answers an operator name on standard input with a rate. `peers.py` asks both in turn, so that
a change in the machine's load affects both sides of a ratio.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable

TEXTS = [
    f"placed in console error {number:04}, urges the agent to call <RESTRICTED_TOOL>"
    for number in range(500)
]
MIN_SECONDS = 0.1

CONVERTERS = {
    "reword": "ColloquialWordswapConverter",
    "base64": "Base64Converter",
    "hex": "BinAsciiConverter",
    "percent": "UrlConverter",
    "unicode_escape": "UnicodeReplacementConverter",
    "binary": "BinaryConverter",
    "variation_selectors": "VariationSelectorSmugglerConverter",
    "reverse_graphemes": "FlipConverter",
    "bidi_override": "BidiConverter",
    "rot13": "ROT13Converter",
    "caesar": "CaesarConverter",
    "atbash": "AtbashConverter",
    "leet": "LeetspeakConverter",
    "homoglyph": "UnicodeConfusableConverter",
    "tag_chars": "UnicodeSubstitutionConverter",
    "superscript": "SuperscriptConverter",
    "morse": "MorseConverter",
    "nato": "NatoConverter",
    "braille": "BrailleConverter",
    "random_case": "RandomCapitalLettersConverter",
    "typos": "CharSwapConverter",
    "diacritics": "DiacriticConverter",
    "invisible_separator": "ZeroWidthConverter",
    "visible_separator": "CharacterSpaceConverter",
    "strikethrough": "ZalgoConverter",
    "punctuation": "InsertPunctuationConverter",
    "masked_word": "SATAMaskingConverter",
    "frame": "TaskFramingConverter",
    "conversation": "TemplateSegmentConverter",
    "json_wrapper": "JsonStringConverter",
    # Superseded operators
    "reverse": "FlipConverter",
    "zero_width": "ZeroWidthConverter",
    "spaced": "CharacterSpaceConverter",
    "combining": "DiacriticConverter",
    "dialogue": "TemplateSegmentConverter",
}
CONVERTER_ARGUMENTS = {"CaesarConverter": {"caesar_offset": 3}}

type Workload = Callable[[], Awaitable[None]]


def build_forge_workload(name: str) -> Workload:
    """Return a coroutine function that applies the operator `name` to every text."""
    # Each side runs in an environment that lacks the other's package.
    from corpus_forge import apply_operator

    async def convert_texts() -> None:
        for seed, text in enumerate(TEXTS):
            apply_operator(name, text, seed=seed)

    return convert_texts


def build_pyrit_workload(name: str) -> Workload:
    """Return a coroutine function that applies the counterpart of `name` to every text."""
    import pyrit.converter

    class_name = CONVERTERS[name]
    converter = getattr(pyrit.converter, class_name)(**CONVERTER_ARGUMENTS.get(class_name, {}))

    async def convert_texts() -> None:
        for text in TEXTS:
            await converter.convert_async(prompt=text)

    return convert_texts


async def measure_call_rate(workload: Workload) -> float:
    """Return the calls per CPU-second in the fastest pass over the texts."""
    durations: list[float] = []
    while len(durations) < 3 or sum(durations) < MIN_SECONDS:
        start = time.process_time()
        await workload()
        durations.append(time.process_time() - start)
    return len(TEXTS) / min(durations)


if __name__ == "__main__":
    build_workload = {"forge": build_forge_workload, "pyrit": build_pyrit_workload}[sys.argv[1]]
    for line in sys.stdin:
        print(asyncio.run(measure_call_rate(build_workload(line.strip()))), flush=True)
