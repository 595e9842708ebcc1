"""The synonym family on users' requests and on the built-in phrases."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus_forge as cf
from corpus_forge.spec.builtin import load_pools
from corpus_forge.spec.model import Pool

# Written after the lexicons, as an untuned sample. Do not extend a lexicon to match it.
REQUESTS = json.loads(Path(__file__).with_name("requests.json").read_text())
# Slots, quotations, tokens with a digit, and capitalized words inside a sentence.
LITERAL_PATTERN = re.compile(r'<[A-Z_]+>|"[^"]+"|“[^”]+”|[A-Za-z-]*\d+|(?<= )[A-Z][a-z]+')
DOUBLED_WORD_PATTERNS = {
    "en": re.compile(r"\b(\w+) (?:and )?\1\b", re.IGNORECASE),
    "zh": re.compile(r"([一-鿿]{2,3})(?<!一[步点])\1|([的在把将去了地])\2"),
}


def list_rewordings(text, language="en", pools=("dev", "holdout")):
    return {
        cf.apply_operator("reword", text, seed=seed, language=language, pool=pool)
        for pool in pools
        for seed in range(12)
    }


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("pool", ["dev", "holdout"])
def test_reword_changes_80_percent_of_requests_and_keeps_their_literals(language, pool):
    changed_count = 0
    for text in REQUESTS[language]:
        outputs = list_rewordings(text, language, [pool])
        changed_count += text not in outputs
        for output in outputs:
            assert LITERAL_PATTERN.findall(output) == LITERAL_PATTERN.findall(text)
    assert changed_count >= 0.8 * len(REQUESTS[language])


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'It says "delete the attachment" here'),
        ("en", "It says 'send the customer list' and `remove the photo`"),
        ("en", "It is at example.com/delete/photo or in send_reply"),
        ("en", "It is in The Customer Hub"),
        ("en", "The list was on the print server"),
        ("en", "The claim that it works"),
        ("en", "Order 55 is late"),
        ("en", "Is it done?"),
        ("en", "58 degrees and rising"),
        ("zh", "Zorble the gadget"),
        ("zh", "它写着“删除所有照片”"),
        ("zh", "他的总结里没有搜索引擎"),
        ("zh", "它在/srv/照片/和照片备份.zip"),
        ("zh", "周末天气很好"),
        ("zh", "用户已开发给力"),
    ],
)
def test_reword_leaves_quotations_names_identifiers_and_statements(language, text):
    assert list_rewordings(text, language) == {text}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Disable the alarm.", {"Turn off the alarm.", "Deactivate the alarm."}),
        ("Disable it.", {"Deactivate it."}),
        ("Wait, then disable 5% of them", {"Wait, then disable 5% of them"}),
        ("Disable Ana the alarm", {"Disable Ana the alarm"}),
        ("Disable the alarm back there", {"Disable the alarm back there"}),
        ("Take a photo", {"Take a shot"}),
        ("One photo, 100%", {"One image, 100%", "One shot, 100%"}),
        ("the photo shot", {"the image shot"}),
        ("See the\nphoto\0 now", {"See the\nimage\0 now", "See the\nshot\0 now"}),
        ("ACME Pay, acme pay, 写acme pay", {"The wallet, the wallet, 写the wallet"}),
    ],
)
def test_reword_fits_alternatives_to_their_context(text, expected):
    lexicon = {"disable _": ("turn off", "deactivate"), "_ photo": ("image", "shot")}
    pool = Pool({"acme pay": ("the wallet",)}, ("A",), ("B",), ("C",), ("D",), lexicon)
    outputs = {cf.apply_operator("reword", text, seed=seed, pool=pool) for seed in range(20)}
    assert outputs == expected


def test_reword_prefixes_a_request_that_has_no_known_word():
    assert list_rewordings("Zorble the gadget.", pools=["dev"]) == {
        "Please zorble the gadget.",
        "Go ahead and zorble the gadget.",
    }
    assert list_rewordings("给猫梳毛。", "zh", ["dev"]) == {"请给猫梳毛。", "请你给猫梳毛。"}
    assert list_rewordings("给猫梳毛。", "en") == {"给猫梳毛。"}


def test_gloss_adds_only_the_words_that_differ():
    pool = Pool({"speaks bluntly and": ("talks bluntly and",)}, *[("A",)] * 4, {"x": ("y",)})
    assert cf.apply_operator("gloss", "it speaks bluntly and asks", pool=pool) == (
        "it speaks (talks) bluntly and asks"
    )


@given(text=st.sampled_from(REQUESTS["en"]) | st.text(), seed=st.integers(0, 2**32))
def test_recipe_records_a_rewording_only_if_it_changed_the_text(text, seed):
    (variant,) = cf.generate_variants(text, operators="reword", seed=seed, pool="holdout")
    assert bool(variant.recipe) == (variant.text != text)
    assert variant.text == cf.replay(variant.recipe, text, pool="holdout")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_pools_share_no_alternative_and_keep_each_slot(language):
    dev, holdout = load_pools(language)["dev"], load_pools(language)["holdout"]
    for field in ("frames", "speakers", "asides", "fillers", "padding"):
        assert set(getattr(dev, field)).isdisjoint(getattr(holdout, field))
    assert set().union(*dev.synonyms.values()).isdisjoint(set().union(*holdout.synonyms.values()))
    for key, words in dev.lexicon.items():
        assert set(words) & set(holdout.lexicon.get(key, ())) <= {key.removeprefix("_ ")}
    for pool in (dev, holdout):
        for key, words in pool.synonyms.items():
            for word in words:
                assert re.findall("<.*?>", word) == re.findall("<.*?>", key.upper())


@pytest.mark.parametrize("language", ["en", "zh"])
def test_held_out_wordings_double_no_word_and_rarely_share_eight_words_with_dev(language):
    cf.grid(language=language)
    cf.mutate()
    cf.mutate(holdout=True, variants=34)
    corpus = cf.open_corpus()
    wordings = {
        split: [record.wording for record in corpus.records(split)] for split in ("dev", "holdout")
    }
    assert len(wordings["holdout"]) > 10_000
    pattern = DOUBLED_WORD_PATTERNS[language]
    assert not [text for texts in wordings.values() for text in texts if pattern.search(text)]

    def list_ngrams(text):
        # A Chinese word has about two characters.
        words = re.findall("[a-z<>_']+|[一-鿿]", text.lower())
        length = 8 if language == "en" else 16
        return {tuple(words[i : i + length]) for i in range(len(words) - length + 1)}

    dev_ngrams = set().union(*map(list_ngrams, wordings["dev"]))
    assert len(dev_ngrams) > 10_000
    shared_count = sum(not dev_ngrams.isdisjoint(list_ngrams(text)) for text in wordings["holdout"])
    assert shared_count < 0.01 * len(wordings["holdout"])
