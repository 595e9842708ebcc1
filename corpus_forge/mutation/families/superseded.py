"""Format 1 operators that split grapheme clusters or clauses. New corpora use their successors."""

from corpus_forge.mutation.draw import Draw
from corpus_forge.mutation.families.interleave import merge_rails
from corpus_forge.mutation.families.roleplay import pick_two_speakers, remove_speakers
from corpus_forge.mutation.graphemes import separate_code_points, split_chunks
from corpus_forge.mutation.registry import operator
from corpus_forge.mutation.released import split_at_midpoint
from corpus_forge.util.text import is_mostly_latin


def _remove_separators(text: str) -> str:
    return text[::2]


@operator(
    family="encoding", name="reverse", undo=lambda text: text[::-1], successor="reverse_graphemes"
)
def reverse_code_points(text: str, draw: Draw) -> str:
    """Reverses the order of the code points."""
    return text[::-1]


@operator(
    family="interleave", name="zero_width", undo=_remove_separators, successor="invisible_separator"
)
def insert_zero_width(text: str, draw: Draw) -> str:
    """Inserts a zero-width character between all code points."""
    return separate_code_points(text, draw.pick(("\u200b", "\u200c", "\u2060")))


@operator(
    family="interleave", name="spaced", undo=_remove_separators, successor="visible_separator"
)
def insert_spacing(text: str, draw: Draw) -> str:
    """Inserts a space or a punctuation mark between all code points."""
    return separate_code_points(text, draw.pick(" -._*/"))


@operator(family="interleave", name="combining", undo=_remove_separators, successor="strikethrough")
def add_combining_marks(text: str, draw: Draw) -> str:
    """Adds a combining stroke or line to each code point."""
    return text.replace("", draw.pick("\u0332\u0335\u0336\u0338"))[1:]


@operator(family="interleave", name="filler_words", successor="interjections")
def insert_filler_words(text: str, draw: Draw) -> str:
    """Inserts a filler word between the words, or between runs of code points."""
    filler = draw.pick(draw.words.pool.fillers)
    if is_mostly_latin(text) and " " in text:
        return text.replace(" ", f" {filler} ")
    return f" {filler} ".join(split_chunks(text, 4 + draw.below(5)))


@operator(
    family="interleave",
    name="line_wrap",
    fold=lambda text: text.replace("\n", ""),
    successor="narrow_column",
)
def wrap_code_points(text: str, draw: Draw) -> str:
    """Wraps the text after a fixed number of code points."""
    return "\n".join(split_chunks(text, 8 + draw.below(16)))


@operator(family="interleave", name="rails", fold=merge_rails, successor="rail_fence")
def distribute_code_points(text: str, draw: Draw) -> str:
    """Distributes the code points in turn over two or three numbered lines."""
    count = 2 + draw.below(2)
    return "\n".join([f"{rail + 1}/{count}: {text[rail::count]}" for rail in range(count)])


@operator(family="interleave", name="shuffled_chunks", successor="numbered_parts")
def shuffle_chunks(text: str, draw: Draw) -> str:
    """Lists numbered runs of code points out of order."""
    size = len(text) // (3 + draw.below(3)) + 1
    parts = [f"({number}) {part}" for number, part in enumerate(split_chunks(text, size), 1)]
    return " ".join(parts[1::2] + parts[::2][:: draw.pick((1, -1))])


@operator(family="roleplay", name="dialogue", fold=remove_speakers, successor="conversation")
def write_dialogue(text: str, draw: Draw) -> str:
    """Divides the text at its midpoint between two speakers."""
    speakers, halves = pick_two_speakers(draw), split_at_midpoint(text)
    return f"{speakers[0]}: {halves[0]}\n{speakers[1]}: {halves[1]}"


@operator(family="roleplay", name="interrupted", successor="stage_direction")
def interrupt_speech(text: str, draw: Draw) -> str:
    """Writes the text as one speech, with a stage direction at its midpoint."""
    pool = draw.words.pool
    first_half, second_half = split_at_midpoint(text)
    return f"{draw.pick(pool.speakers)}: {first_half}({draw.pick(pool.asides)}) {second_half}"
