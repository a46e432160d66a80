import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnef_lsp._ide.markdown import as_plain_text, block, code, escaped, paragraphs, prose


@pytest.mark.parametrize(
    ("text", "expected"), [("a_b", "`a_b`"), ("a`b", "`` a`b ``"), ("a\n\n# b", "`a # b`"), ("", "` `")]
)
def test_code_cannot_be_left(text, expected):
    assert code(text) == expected


def test_a_block_cannot_be_left():
    assert block("```\n![x](y)") == "````nnef\n```\n![x](y)\n````"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![x](y) <i> *b*", r"\!\[x\](y) \<i\> \*b\*"),
        ("the `a[0]` of", "the `a[0]` of"),
        ("`` `<i>`", r"\`\` `<i>`"),
        (r"\`<i>`", r"\\`<i>`"),
        ("``<i>`", r"\`\`\<i\>\`"),
    ],
)
def test_prose_keeps_only_code_spans(text, expected):
    assert prose(text) == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["`", "```", "nnef", "\\", "\n", " ", "_", "<a>", ":/", "x"]), min_size=1).map("".join))
def test_plain_text_gives_back_what_the_user_wrote(text):
    markdown = paragraphs(block(text), prose(text), escaped(text), block(text))
    assert as_plain_text(markdown) == paragraphs(text, text, text, text)
