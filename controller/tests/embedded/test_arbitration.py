from grpc import StatusCode

from support.sampler_switch import INSERT, OK, Controller, frame, status_of, tagged

BACKUP = StatusCode.ALREADY_EXISTS


def test_a_standby_is_told_who_leads_and_may_not_write(switch, controller):
    with Controller(switch, 1) as standby:
        code, highest = standby.verdict()
        assert (code, highest) == (BACKUP, controller.sender["election_id"].low)
        assert (
            status_of(lambda: standby.write(INSERT, tagged(1, "answer", 1))) == StatusCode.PERMISSION_DENIED
        )
        assert status_of(standby.load) == StatusCode.PERMISSION_DENIED
        assert standby.read(tagged(1)) == []


def test_a_higher_id_takes_over_and_the_old_primary_is_promoted_when_it_leaves(switch, controller):
    own = controller.sender["election_id"].low
    with Controller(switch, 1 << 100) as usurper:
        assert usurper.verdict() == (OK, 1 << 100)
        assert controller.verdict() == (BACKUP, 1 << 100)
        assert status_of(controller.load) == StatusCode.PERMISSION_DENIED
        assert usurper.echo()["payload"] == frame()
    assert controller.verdict() == (OK, own)
    assert controller.echo()["payload"] == frame()


def test_an_election_id_is_held_by_one_stream(switch, controller):
    with Controller(switch, controller.sender["election_id"].low) as twin:
        assert status_of(twin.next) == StatusCode.INVALID_ARGUMENT
    assert controller.echo()["payload"] == frame()


def test_a_standby_s_packet_outs_are_ignored(switch, controller):
    with Controller(switch, 2) as standby:
        standby.packet_out(frame(src=66))
        standby.hang_up()
        assert standby.verdict()[0] == BACKUP
        assert standby.next() is None
    assert controller.echo(src=7)["payload"] == frame(src=7)


def test_another_device_id_is_not_found(embedded_switch):
    with Controller(embedded_switch, 3, device_id=2) as stranger:
        assert status_of(stranger.next) == StatusCode.NOT_FOUND
        assert status_of(stranger.load) == StatusCode.NOT_FOUND
