import json

import pytest

from p4qos._control.commands import Commands
from p4qos._errors import InputError
from p4qos._pipeline import tables
from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.program import Program, load_program
from p4qos._softswitch import ExecutorError, Switch
from p4qos._targets.executor import Executor
from support.features import Feature, Request, answer, features_json


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"op":"truncate"', '"op":"assert"', "the primitive 'assert' is not implemented, in the action"),
        ('"op":"usat_cast"', '"op":"**"', r"the operator '\*\*' is not implemented"),
        ('"algo":"xor16"', '"algo":"toeplitz"', "the hash algorithm 'toeplitz' is not implemented"),
        (
            '"type":"simple"',
            '"type":"indirect"',
            "an action profile or selector is not implemented, in the table",
        ),
        ('"support_timeout":false', '"support_timeout":true', "support_timeout is not implemented"),
        ('"extern_instances":[]', '"extern_instances":[{"type":"Lpf"}]', "the extern 'Lpf'"),
        ('"parse_vsets":[]', '"parse_vsets":[{"name":"tags"}]', "the parser value set 'tags'"),
        ('"bitwidth":12', '"bitwidth":65', "width above 64 bits for the register"),
        ('"version":[2,', '"version":[3,', "format version '3'"),
        ('"name":"egress"', '"name":"other"', "no v1model program"),
        ('"deparsers"', '"other"', "lacks the key 'deparsers'"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(old, new, complaint):
    with pytest.raises(ExecutorError, match=complaint):
        Switch(features_json().replace(old, new))


@pytest.mark.parametrize("text", ["", "[]", "{", '{"a": tru}', '"\\', "[" * 100_000, "\x00é"], ids=range(7))
def test_text_that_is_no_program_is_an_input_error(text):
    with pytest.raises(InputError, match="cannot run this P4 program"):
        Executor(Program(text, "", ""))


def test_layout_and_a_byte_order_mark_do_not_matter():
    text = "\ufeff" + json.dumps(json.loads(features_json()), indent="\t", sort_keys=True).replace(
        "\n", "\r\n"
    )
    assert answer(Switch(text), Request(Feature.FIXED, 2)).result == 2


def test_commands_reach_the_shipped_program():
    executor, route = Executor(load_program()), tables.forward(2, 5)
    frame = (2).to_bytes(6) + (1).to_bytes(6) + b"\x12\x34"
    executor.apply(Commands(writes=[route], registers=[RegisterWrite("departed", 3, 7)]))
    trace = executor.switch.trace(1, frame)
    assert trace.frames == [(5, frame, 14)]
    assert [executor.entries[entry] for _, entry, _, _ in trace.lookups if entry] == [route]
    assert executor.switch.read_registers("departed")[3] == 7
    executor.apply(Commands(deletes=[route]))
    assert (executor.switch.process(1, frame), executor.entries) == ([], {})
    with pytest.raises(InputError, match="no register named 'absent'"):
        executor.apply(Commands(registers=[RegisterWrite("absent", 0, 0)]))


def test_a_name_with_escapes_is_read_as_it_was_written():
    program = json.loads(features_json())
    old, new = program["register_arrays"][0]["name"], 'délai "µs"'
    switch = Switch(features_json().replace(json.dumps(old), json.dumps(new)))
    assert len(switch.read_registers(new)) == program["register_arrays"][0]["size"]
