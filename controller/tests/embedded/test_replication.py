from finsy.proto import p4r
from grpc import StatusCode

from support.sampler_switch import CPU_PORT, DELETE, INSERT, MODIFY, frame, group, tagged


def test_a_multicast_group_makes_one_copy_for_each_replica(controller):
    controller.write(INSERT, tagged(1, "multicast", 7), group(7, (CPU_PORT, 1), (CPU_PORT, 2)))
    assert {controller.echo(1)["result"], controller.packet_in()["result"]} == {1, 2}
    controller.write(MODIFY, group(7, (CPU_PORT, 4)))
    assert controller.echo(1)["result"] == 4
    assert controller.read(group(0)) == [group(7, (CPU_PORT, 4))]
    controller.write(DELETE, group(7))
    controller.packet_out(frame(src=66), 1)
    assert controller.echo(0)["payload"] == frame()
    assert controller.read(group(0)) == []


def test_a_clone_session_copies_the_packet(controller):
    session = {"session_id": 5, "replicas": [{"egress_port": CPU_PORT, "instance": 3}]}
    session = p4r.Entity(packet_replication_engine_entry={"clone_session_entry": session})
    controller.write(INSERT, tagged(1, "copy", 5), session)
    assert {controller.echo(1)["result"], controller.packet_in()["result"]} == {0, 3}
    assert controller.read(session) == [session]


def test_bad_groups_are_refused(controller):
    controller.write(INSERT, group(1, (1, 0)))
    outcomes = controller.outcomes(INSERT, group(1), group(0), group(2, (1, 0), (1, 0)), group(1 << 20))
    assert outcomes == [
        StatusCode.ALREADY_EXISTS,
        StatusCode.INVALID_ARGUMENT,
        StatusCode.INVALID_ARGUMENT,
        StatusCode.OUT_OF_RANGE,
    ]
    assert controller.outcomes(DELETE, group(3)) == [StatusCode.NOT_FOUND]
