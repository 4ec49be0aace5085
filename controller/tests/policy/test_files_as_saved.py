import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from p4qos._errors import InputError
from p4qos._policy.load import load_any, load_policy
from p4qos._policy.model import Link, Ratio
from p4qos._policy.reading.text import decode
from support.documents import POLICY, TOPOLOGY, refusal, saved, seeded

DATA = YAML(typ="safe").load(POLICY)
FORMS = {
    "mark": POLICY.encode("utf-8-sig"),
    "crlf": POLICY.replace("\n", "\r\n"),
    "cr": POLICY.replace("\n", "\r"),
    "utf-16": POLICY.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": POLICY.encode("utf-16-le"),
    "utf-16 big-endian": POLICY.encode("utf-16-be"),
    "utf-32": POLICY.encode("utf-32"),
    "windows-1252": POLICY.replace("8ms", "8000µs").encode("cp1252"),
    "tabs": POLICY.replace("  ", "\t").replace(": ", ":\t"),
    "some tabs, two wide": POLICY.replace("  web", "\tweb"),
    "full-width letters": POLICY.replace("8ms", "\uff18\uff4d\uff53").replace("link", "\uff4cink"),
    "no-break spaces": POLICY.replace(" ", "\xa0"),
    "zero-width spaces": POLICY.replace(":", "\u200b:"),
    "typographic quotes": POLICY.replace("20Mbit", "\u201c20Mbit\u201d").replace(" ef", " \u2018ef\u2019"),
    "typographic dash and times": POLICY.replace("-", "\u2013").replace("2x", "2 ×"),
    "letter case": re.sub(
        r"link|rate|max_|dscp|ef|af|true|ms|packets|tcp|x web", lambda m: m[0].upper(), POLICY
    ),
    "other separators": POLICY.replace("max_delay", "max-delay").replace("min_rate", "minRate"),
    "markers and comments": f"%YAML 1.2\n--- # it\u2019s\nformat: 1\n{POLICY}...\n---\n",
    "indented as a whole": "".join(f"    {line}\n" for line in POLICY.splitlines()),
    "code fence": f"```yaml\n{POLICY}```\n",
    "anchors": POLICY.replace("{dscp: ef}", "&ef {dscp: ef}").replace(
        "{dscp: af41}", "{<<: *ef, dscp: af41}"
    ),
    "json": json.dumps(DATA, separators=(",", ":")),
    "json with a comment": json.dumps(DATA, indent=2).replace("{", "{\n  // the lab's port: s1:3", 1),
    "json with tabs": json.dumps(DATA, indent="\t"),
    "json from a word processor": re.sub(r'"(.*?)"', "\u201c\\1\u201d", json.dumps(DATA)),
}


def test_the_plain_file_has_the_right_values(tmp_path):
    policy = load_policy(saved(tmp_path, POLICY))
    voice, video, web, bulk = policy.classes
    assert (policy.link, policy.interval_s) == (Link(20e6, 200, "packets"), 0.005)
    assert (voice.matches[0].dscp, voice.max_delay_s, voice.max_loss) == (((46, 46),), 0.008, 0.01)
    assert video.min_rate_bps == 7e6
    assert (web.matches[1].proto, web.matches[1].dport) == (((6, 6),), ((80, 80), (8000, 8080)))
    assert (bulk.default, bulk.delay, bulk.loss) == (True, Ratio(2, "web"), Ratio(2, "web"))
    assert policy.notes == ()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_policy(form, tmp_path):
    assert load_policy(saved(tmp_path, FORMS[form])) == load_policy(DATA)


@pytest.mark.parametrize(
    "name", ["no", "007", "1.10", "1.5", "true", "1e3", "2024-01-01", "=1+1", "<b>", "a.b", "音声"]
)
def test_a_class_name_stays_text(name, tmp_path):
    policy = load_policy(saved(tmp_path, POLICY.replace("web", name)))
    assert policy.names[2] == policy.classes[3].delay.of == name


def test_quoted_names_keep_their_typographic_quotes_and_escapes(tmp_path):
    name = "the \u201cbest\u201d \U0001f3a4"
    for escaped in (True, False):
        text = POLICY.replace("voice", json.dumps(name, ensure_ascii=escaped))
        assert load_policy(saved(tmp_path, text)).names[0] == name


@pytest.mark.parametrize(
    "match",
    ["dscp: EF", "dscp: 46", "dscp: 0x2e", "dscp: 101110", "dscp: 046", "tos: 0xb8", "tos: 0xbb", "tos: 184"],
)
def test_dscp_and_tos_give_one_rule(match, tmp_path):
    assert load_policy(saved(tmp_path, POLICY.replace("dscp: ef", match))) == load_policy(DATA)


@pytest.mark.parametrize(
    "written", ["::/0", "[::/0]", '"::/0"', "::-ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"]
)
def test_an_ipv6_prefix_needs_no_quotes(written, tmp_path):
    policy = load_policy(saved(tmp_path, POLICY.replace("dscp: ef", f"src: {written}")))
    assert [(each.version, each.low, each.high) for each in policy.classes[0].matches[0].src] == [
        (6, 0, 2**128 - 1)
    ]


@pytest.mark.parametrize("match", ["{src: fd00::}", "{src: [fd00::, fd00::]}", "\n      src: fd00::"])
def test_nor_does_an_address_that_ends_in_colons(match, tmp_path):
    policy = load_policy(saved(tmp_path, POLICY.replace("{dscp: ef}", match)))
    assert policy.classes[0].matches[0].src[0].low == 0xFD << 120


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "empty", id="empty"),
        pytest.param("# only this\n", "empty", id="comment"),
        pytest.param("- a\n", "found a list", id="list"),
        pytest.param(b"\xd4\xc3\xb2\xa1\x02\x00\x04\x00", "not plain text", id="capture"),
        pytest.param(POLICY + "\0", "U+0000", id="stray zero"),
        pytest.param("#" * 1_000_001, "1 MB", id="large"),
        pytest.param("a: " + "[" * 100, "16 levels", id="deep"),
        pytest.param(BOMB, "50,000 values", id="aliases of aliases"),
        pytest.param("a: &a x\nb: [" + "*a, " * 1001 + "]", "1000 aliases", id="many aliases"),
        pytest.param(f"a: &a {'1,' * 999}1\nb: [{'*a, ' * 99}]", "50,000 values", id="aliases of long text"),
        pytest.param("a:\n  b:\n\tc: 1", "mixes tabs and spaces", id="tabs of two meanings"),
        pytest.param("a: &a [*a]", "refers to nothing", id="alias inside itself"),
        pytest.param("link: !!python/name:os.getcwd ''", "tag", id="tag"),
        pytest.param(f"{POLICY}---\n{POLICY}", "second document", id="two documents"),
        pytest.param("%YAML 1.7\n---\na: b", "not YAML", id="version"),
        pytest.param('a: "\\UFFFFFFFF"', "not YAML", id="escape"),
        pytest.param('{"scenario": ' + "[" * 100_000, "16 levels", id="deep summary"),
        pytest.param(TOPOLOGY, "this is a topology", id="topology"),
    ],
)
def test_what_is_no_policy_is_refused_by_name(content, cause, tmp_path):
    error = refusal(load_policy, saved(tmp_path, content))
    assert cause in error.cause
    assert error.file.endswith("policy.yaml")


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    saved(tmp_path, POLICY)
    assert "policy.yaml" in refusal(load_policy, tmp_path / "polcy.yaml").fix
    for path in (tmp_path, "", "a\0b", "x" * 5000):
        assert "no such file" in refusal(load_policy, path).cause


EDITS = st.tuples(
    st.integers(0, 300), st.integers(0, 8), st.text("{}[]:,-#&*!|>?'\"\\%\t\n x1.\u201c<", max_size=3)
)


@seeded(120)
@given(st.sampled_from([POLICY, TOPOLOGY]), st.lists(EDITS, min_size=1, max_size=3))
def test_a_mistyped_file_loads_or_is_refused_with_a_line(tmp_path_factory, text, edits):
    for start, length, typed in edits:
        text = text[: start % len(text)] + typed + text[start % len(text) + length :]
    try:
        load_any(saved(tmp_path_factory.getbasetemp(), text, "mistyped.yaml"))
    except InputError as error:
        assert error.file.endswith("mistyped.yaml")
        assert 1 <= error.line <= text.count("\n") + 1
        assert error.fix


@pytest.mark.parametrize("name", ["café", "8µs", "\u201eSpaß\u201c", "«\xa0télé\xa0»", "5€"])
def test_windows_text_keeps_its_letters(name):
    assert decode(f"{name}: 1\n".encode("cp1252"), "f") == f"{name}: 1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", ["8µs", "8\u03bcs", "café", "голос", "صوت", "音声"])
def test_one_bad_byte_does_not_change_the_rest_of_a_file(name, encoding, tmp_path):
    path = saved(tmp_path, POLICY.replace("voice", name).encode(encoding) + b"# caf\xe9\n")
    try:
        assert load_policy(path).names[0] == name
    except InputError as error:
        assert "one encoding" in error.cause


@pytest.mark.parametrize(
    "comment", ["音声、".encode("cp932"), "síť".encode("cp1250"), "8µs".encode() + b"\xe9"]
)
def test_a_comment_may_be_in_any_encoding(comment, tmp_path):
    assert load_policy(saved(tmp_path, b"# " + comment + b"\n" + POLICY.encode())) == load_policy(DATA)


def test_a_name_in_an_unknown_encoding_is_refused():
    with pytest.raises(InputError, match="one encoding"):
        decode("síť: 1\n".encode("cp1250"), "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["5€: 1\n", "ÅÄÖ ß: 1\n", "café: 1\n"])
def test_a_short_text_is_not_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding), "f") == text
