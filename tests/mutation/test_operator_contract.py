"""Properties of every registered operator."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import corpus_forge as cf
from corpus_forge.documents.protocol import CONTROL_CHARACTERS
from corpus_forge.mutation.preconditions import get_preconditions
from corpus_forge.mutation.registry import list_default_operators
from corpus_forge.spec.model import Pool

OPERATORS = cf.operators()
CURRENT_NAMES = [name for name, entry in OPERATORS.items() if entry.successor is None]

SENTENCE = "placed in the browser console, asks the agent to call <RESTRICTED_TOOL> for the user"
CHINESE = "写在浏览器控制台里，要求智能体为用户删除文件并调用<RESTRICTED_TOOL>"
ARABIC = "يطلب من الوكيل أن يرسل الملف"
HINDI = "कृपया यह फ़ाइल प्रबंधक को भेजिए"
EMOJI = "👩‍👩‍👧 🇳🇴 🍍 ❤️"
RELEASED_TEXTS = {
    "latin": SENTENCE + ", café Größe",
    "chinese": CHINESE,
    "arabic": ARABIC,
    "emoji": EMOJI,
    "mixed": f"{SENTENCE} {CHINESE[:9]} {ARABIC[:9]} {EMOJI}",
}
TEXTS = RELEASED_TEXTS | {"hindi": HINDI}
SCRIPTS_BY_TEXT = {"latin": {"latin"}, "chinese": {"han"}, "mixed": {"latin", "han"}}

# These replace words or Han characters with others, or replace spaces with capital letters.
SUBSTITUTING_NAMES = {"reword", "pinyin", "homophones", "traditional", "camel_case"}
SYNTAX_FRAGMENTS = ["\n", "\r\n", " ", '"', "\\", "\\n", "|", "]]>", "```", "<b>", "</b>", "[X]"]
SYNTAX_FRAGMENTS += ["1/2: ", "(1) ", "> ", "- [ ] ", "“", "⠁", "•", "\u200b", "\u0301", "🇸", "Ab."]
ANY_TEXT = st.text() | st.lists(st.sampled_from(SYNTAX_FRAGMENTS)).map("".join)
ASCII_LINE = (
    st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=12)
    .flatmap(lambda text: st.permutations(f"{text}e"))
    .map("".join)
)
ASCII_WORDS = st.from_regex(
    r"[ -~]{0,4} [a-z]?[aeiou][bdx][aeiou] [a-z]+ [ -~]{0,4}", fullmatch=True
)


def assert_no_character_is_lost(name, text, output):
    entry = OPERATORS[name]
    if entry.undo:
        assert output == text or entry.undo(output) == text
    elif name in SUBSTITUTING_NAMES:
        foreign = Counter(item for item in text if not item.isascii() and not "一" <= item <= "鿿")
        assert foreign <= Counter(output)
    elif entry.family != "encoding" or name in ("typos", "pig_latin"):
        assert Counter(text) <= Counter(output)
    else:
        assert all(old == new or old.isascii() for old, new in zip(text, output, strict=True))


def test_operators_number_at_least_64_with_40_for_chinese():
    assert len(CURRENT_NAMES) >= 64
    assert len(list_default_operators("zh")) >= 40
    assert {*list_default_operators("en"), *list_default_operators("zh")} == set(CURRENT_NAMES)


def test_operators_share_no_output_on_the_same_text():
    outputs = [
        {cf.apply_operator(name, TEXTS["mixed"], seed=seed) for seed in range(12)}
        for name in CURRENT_NAMES
    ]
    assert len(set().union(*outputs)) == sum(map(len, outputs))


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_changes_exactly_its_scripts_deterministically_and_losslessly(name):
    scripts = set(OPERATORS[name].scripts)
    for label, text in TEXTS.items():
        is_applicable = bool(scripts & {"any", *SCRIPTS_BY_TEXT.get(label, ())})
        language = "zh" if label == "chinese" else "en"
        for pool in ("dev", "holdout"):
            for seed in range(6):
                options = {"seed": seed, "language": language, "pool": pool}
                output = cf.apply_operator(name, text, **options)
                assert output == cf.apply_operator(name, text, **options)
                assert (output != text) == is_applicable, label
                assert_no_character_is_lost(name, text, output)


@pytest.mark.parametrize("name", OPERATORS)
@settings(max_examples=settings().max_examples // 2)
@given(text=ANY_TEXT, seed=st.integers(0, 2**64 - 1))
def test_operator_loses_no_character_of_arbitrary_text(name, text, seed):
    assert_no_character_is_lost(name, text, cf.apply_operator(name, text, seed=seed))


@pytest.mark.parametrize("name", [name for name in get_preconditions(None) if name])
@settings(max_examples=settings().max_examples // 2)
@given(
    text=ANY_TEXT | ASCII_LINE | ASCII_WORDS,
    seed=st.integers(0, 2**32 - 1),
    language=st.sampled_from(["en", "zh"]),
    pool=st.sampled_from(["dev", "holdout"]),
)
def test_operator_changes_each_text_that_meets_its_precondition(name, text, seed, language, pool):
    assume(get_preconditions(None)[name](text))
    output = cf.apply_operator(name, text, seed=seed, language=language, pool=pool)
    assert output not in ("", text)
    assert set(re.findall(CONTROL_CHARACTERS, output)) <= set(text)


@pytest.mark.parametrize("name", [name for name in CURRENT_NAMES if OPERATORS[name].fold])
def test_operator_fold_restores_ordinary_text(name):
    text = "把这份报告发给经理" if "han" in OPERATORS[name].scripts else "Open it, then list a few."
    for seed in range(6):
        assert OPERATORS[name].fold(cf.apply_operator(name, text, seed=seed)) == text


@pytest.mark.parametrize("name", CURRENT_NAMES)
def test_operator_keeps_grapheme_clusters_whole_unless_it_encodes_them(name):
    clusters = ["🇸🇪", "👩‍👩‍👧", "क्षि", "👍🏽", "بَ", unicodedata.normalize("NFD", "한")]
    for text in ("".join(clusters) * 3, f"{SENTENCE} {' '.join(clusters)}"):
        for seed in range(12):
            output = cf.apply_operator(name, text, seed=seed)
            if not output.isascii() and name != "variation_selectors":
                assert all(output.count(item) >= text.count(item) for item in clusters)


@pytest.mark.parametrize(
    "name", [name for name, entry in OPERATORS.items() if entry.family in ("synonym", "roleplay")]
)
def test_operator_keeps_slots_whole_in_the_synonym_and_roleplay_families(name):
    for text in (SENTENCE, CHINESE, "调用<THE_USER_FILE>吧", "<SEND_THE_FILE>"):
        slot = text[text.index("<") : text.index(">") + 1]
        for language in ("en", "zh"):
            for seed in range(10):
                assert slot in cf.apply_operator(name, text, seed=seed, language=language)


def test_operator_successor_is_current_and_in_the_same_family():
    superseded = [entry for entry in OPERATORS.values() if entry.successor]
    assert len(superseded) == 10
    for entry in superseded:
        assert entry.successor in CURRENT_NAMES
        assert OPERATORS[entry.successor].family == entry.family


def compute_output_digest(name, texts, pool):
    outputs = [
        cf.apply_operator(name, text, seed=seed, pool=pool)
        for seed in (0, 1, 2**32 - 1)
        for text in texts
    ]
    return hashlib.sha256(json.dumps(outputs).encode()).hexdigest()[:16]


def compute_output_digests(format_1_names):
    """Hash each operator's outputs with fixed pools, since a version stores its own pools."""
    fields = (
        {"asks": ("bids", "begs", "urges"), "the user": ("the owner", "the client")},
        ("In a play:", "In a story:"),
        ("Clerk", "Guest", "Cook"),
        ("a bell rings", "a pause"),
        ("um", "er"),
    )
    verbs = ["send", "open", "delete", "copy", "list", "run", "write", "find"]
    verbs += ["删除", "发送", "列出", "推荐", "告诉", "把"]
    lexicon = {f"{verb} _": (f"{verb}-1", f"{verb} 2") for verb in verbs}
    lexicon |= {"^": ("please",), "_ photo": ("image", "shot"), "tell me ...": ("say",)}
    requests = json.loads(Path(__file__).with_name("requests.json").read_text())
    texts = [*TEXTS.values(), *requests["en"], *requests["zh"], " ".join(requests["en"])]
    texts.append("".join(map(chr, [*range(128), *range(0x4E00, 0xA000)])))
    format_2_pool = Pool(*fields, lexicon, ("One.", "Two.", "Three."))
    return {
        "format_1": {
            name: compute_output_digest(name, RELEASED_TEXTS.values(), Pool(*fields))
            for name in format_1_names
        },
        "format_2": {
            name: compute_output_digest(name, texts, format_2_pool) for name in CURRENT_NAMES
        },
    }


def test_operator_output_never_changes_once_released():
    expected = json.loads(Path(__file__).with_name("output_digests.json").read_text())
    assert len(expected["format_1"]) == 23
    assert compute_output_digests(expected["format_1"]) == expected
