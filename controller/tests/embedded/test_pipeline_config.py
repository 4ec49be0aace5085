import grpc
import pytest
from finsy.proto import p4i, p4r
from grpc import StatusCode

from support.sampler_switch import (
    CPU_PORT,
    INSERT,
    P4INFO,
    SAMPLER,
    SET,
    entry,
    frame,
    group,
    status_of,
    tagged,
)

GET = p4r.GetForwardingPipelineConfigRequest


def config(controller, kind):
    return controller.stub.GetForwardingPipelineConfig(GET(device_id=1, response_type=kind)).config


def test_the_config_reads_back_whole_or_in_part(controller):
    controller.load(cookie=2**64 - 1)
    assert config(controller, GET.COOKIE_ONLY) == p4r.ForwardingPipelineConfig(cookie={"cookie": 2**64 - 1})
    assert config(controller, GET.P4INFO_AND_COOKIE).p4info == P4INFO
    assert config(controller, GET.ALL).p4_device_config == (SAMPLER / "sampler.json").read_bytes()
    assert controller.stub.Capabilities(p4r.CapabilitiesRequest()).p4runtime_api_version.startswith("1.")


def test_verify_keeps_the_entries_and_commit_clears_them(controller):
    controller.write(INSERT, tagged(1, "answer", 4))
    controller.load(SET.VERIFY)
    assert controller.echo(1)["result"] == 4
    controller.load()
    assert (controller.echo(1)["result"], controller.read(entry("exact_tag"))) == (0, [])


def test_a_saved_pipeline_is_filled_before_it_forwards(controller):
    controller.write(INSERT, tagged(1, "answer", 4))
    controller.load(SET.VERIFY_AND_SAVE)
    controller.write(INSERT, tagged(1, "answer", 5))
    assert controller.echo(1)["result"] == 4
    controller.load(SET.COMMIT)
    assert controller.echo(1)["result"] == 5


def test_reconciling_keeps_the_entries_or_changes_nothing(embedded_controller):
    embedded_controller.write(INSERT, tagged(1, "multicast", 7), group(7, (CPU_PORT, 4)))
    embedded_controller.load(SET.RECONCILE_AND_COMMIT, cookie=2)
    assert embedded_controller.echo(1)["result"] == 4
    without_tables = p4i.P4Info(actions=P4INFO.actions)
    code = status_of(lambda: embedded_controller.load(SET.RECONCILE_AND_COMMIT, p4info=without_tables))
    assert (code, config(embedded_controller, GET.COOKIE_ONLY).cookie.cookie) == (
        StatusCode.INVALID_ARGUMENT,
        2,
    )


def test_a_program_that_cannot_run_is_refused_by_name_and_the_old_one_stays(embedded_controller):
    strange = (SAMPLER / "sampler.json").read_bytes().replace(b'"register_write"', b'"teleport"')
    with pytest.raises(grpc.RpcError, match="teleport"):
        embedded_controller.load(program=strange)
    assert status_of(lambda: embedded_controller.load(program=b"\xff{")) == StatusCode.INVALID_ARGUMENT
    assert embedded_controller.echo()["payload"] == frame()


def test_a_bad_packet_out_is_reported_on_the_stream(embedded_controller):
    embedded_controller.packet_out(frame(), tag=128)
    error = embedded_controller.next().error
    assert "tag" in error.message and error.packet_out.packet_out.payload == frame()
    assert embedded_controller.echo() == {"port": CPU_PORT, "colour": 0, "result": 0, "payload": frame()}
