"""What the driver sets in the traffic manager, and how it keeps that in force."""

import asyncio
import logging
from dataclasses import replace

import pytest

from p4qos._control.commands import Commands
from p4qos._targets.tofino import driver
from p4qos._targets.tofino.control import attach
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.stand_in import StandIn
from support.tofino_rig import policy, until

CHIPS = ["tofino1", "tofino2"]


def settings(switch):
    """Of both managed ports."""
    manager = switch.traffic_manager
    tables = ("queue.sched_cfg", "queue.sched_shaping", "queue.buffer")
    queues = [dict(switch.queue(t, port, qid)) for t in tables for port in (142, 160) for qid in range(4)]
    return [*queues, *(dict(manager.port(table, 160)) for table in ("port.sched_cfg", "port.sched_shaping"))]


@pytest.mark.parametrize(("chip", "queues", "pool_cells"), [("tofino1", 8, 30_284), ("tofino2", 16, 50_195)])
def test_the_stand_in_starts_as_the_chip_does(chip, queues, pool_cells):
    manager = StandIn(chip, {}).traffic_manager
    assert manager.read("port.cfg", 0, {"dev_port": 1})["port_queues_count"] == queues
    assert manager.read("port.sched_cfg", 0, {"dev_port": 1})["scheduling_speed"] == "BF_SPEED_10G"
    assert manager.read("pool.cfg", 0, {"pool": "EG_APP_POOL_0"}) == {"size_cells": pool_cells}


@pytest.mark.parametrize("chip", CHIPS)
def test_priorities_weights_shapers_and_buffers_are_all_set(stand_in, chip):
    lab = stand_in(chip)
    switch, rig = lab.switch, lab.rig(policy())
    for port in (142, 160):
        voice, _, web, bulk = (switch.queue("queue.sched_cfg", port, qid) for qid in range(4))
        assert int(voice["max_priority"]) > int(web["max_priority"]) == int(bulk["max_priority"])
        assert web["dwrr_weight"] == pytest.approx(2 * bulk["dwrr_weight"], abs=2)
        floor_kbps = switch.queue("queue.sched_shaping", port, 1)["min_rate"]
        assert floor_kbps == pytest.approx(7e6 * 1538 / 1514, 3e-3)
        cells = [switch.queue("queue.buffer", port, qid)["pool_max_cells"] for qid in range(8)]
        assert min(cells) * rig.site.chip.cell_bytes >= 2 * 25e9 / 8 * 1e-3 - 8 * 176
    manager = switch.traffic_manager
    assert [manager.port("port.sched_cfg", port)["max_rate_enable"] for port in (142, 160)] == [False, True]
    assert manager.port("port.sched_shaping", 160)["max_rate"] == pytest.approx(25e6, 2e-3)
    assert rig.differences() == []
    assert "group" not in lab.writes()


def test_a_long_burst_is_cut_to_the_largest_that_tofino_1_does_not_wrap(stand_in):
    lab = stand_in()
    lab.site.write_text(lab.site.read_text().replace("25Gbit, managed: true", "25Gbit"))
    rig = lab.rig(policy(link={"rate": "53Gbit", "buffer": "1ms"}))
    shaper = lab.switch.traffic_manager.port("port.sched_shaping", 160)
    assert (
        shaper["max_burst_size"]
        == lab.switch.queue("queue.sched_shaping", 160, 1)["min_burst_size"]
        == 61_440
    )
    rig.session.connection.modify(
        [Entry("tf1.tm.port.sched_shaping", {"dev_port": 160}, {"max_burst_size": 66_250})]
    )
    assert shaper["max_burst_size"] == 0


@pytest.mark.parametrize("chip", CHIPS)
def test_a_ceiling_is_the_queues_own_shaper_and_outlasts_a_change_of_its_floor(stand_in, chip):
    lab = stand_in(chip)
    rig = lab.rig(policy())
    voice, video, *others = rig.steering.setup().queues[3]
    config, shapers = (
        lab.switch.queue(table, 142, 1) for table in ("queue.sched_cfg", "queue.sched_shaping")
    )
    for floor_bps in (7e9, 1e9):
        limited = replace(video, assured_bps=floor_bps, ceiling=(10e9, 32_768))
        rig.session.apply(Commands({3: (voice, limited, *others)}))
        assert (config["max_rate_enable"], shapers["max_burst_size"]) == (True, 32_768)
        assert (shapers["min_rate"], shapers["max_rate"]) == pytest.approx(
            (floor_bps * 1.016e-3, 10.16e6), 3e-3
        )
    rig.session.apply(Commands({3: (voice, video, *others)}))
    assert not config["max_rate_enable"]
    assert rig.differences() == []


def test_a_step_writes_only_the_weights_that_changed(stand_in):
    lab = stand_in()
    rig = lab.rig(policy())
    *others, bulk = rig.steering.setup().queues[3]
    lab.server.requests.clear()
    rig.session.apply(Commands({3: (*others, replace(bulk, share_bps=bulk.share_bps / 2))}))
    assert lab.writes() == {"sched_cfg": 1}


@pytest.mark.parametrize("chip", CHIPS)
def test_a_port_that_is_added_again_gets_its_shaper_and_floors_back_within_a_review(stand_in, chip):
    lab = stand_in(chip)
    rig = lab.rig(policy())
    before = settings(lab.switch)
    lab.switch.traffic_manager.add_port(160, 100)
    assert lab.switch.queue("queue.sched_shaping", 160, 1)["min_rate"] == 0
    found = [each for _ in range(4) for each in rig.session.review(driver.REVIEW_S / 4)]
    assert settings(lab.switch) == before
    assert any("dev_port=160: max_rate is 100" in each for each in found)

    lab.server.requests.clear()
    assert (rig.session.review(driver.REVIEW_S), lab.writes()) == ([], {})


def test_a_running_controller_repairs_a_port_and_logs_it(stand_in, monkeypatch, caplog):
    lab = stand_in()
    monkeypatch.setattr(driver, "REVIEW_S", 0.02)
    caplog.set_level(logging.INFO, "p4qos")
    (steered,) = attach(policy(), lab.site, listener=None)

    async def story():
        running = asyncio.create_task(steered.run())
        await until(lambda: steered.status.state == "steering")
        assert "0 differences on reading the traffic manager back" in caplog.text
        lab.switch.traffic_manager.add_port(142, 25)
        await until(lambda: "min_rate is 0" in caplog.text)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    asyncio.run(story())
    assert lab.switch.queue("queue.sched_shaping", 142, 1)["min_rate"] > 7e6


def test_a_port_gets_its_queues_back_and_follows_them_when_they_move(stand_in):
    lab = stand_in()
    manager = lab.switch.traffic_manager
    manager.carve(160, [2, 2, 2, 2])
    rig = lab.rig(policy())
    assert lab.writes()["group"] == 1
    before = settings(lab.switch)
    manager.carve(142, [1, 1, 16, 8])
    assert rig.session.review(driver.REVIEW_S) == ["port 3: its queues have been mapped anew"]
    assert settings(lab.switch) == before
    rig.step()
    lab.switch.queue("counter.queue", 142, 1)["usage_cells"] = 20
    assert rig.step().backlog_packets[1] == 1


def test_a_value_that_will_not_stay_is_reported_once(stand_in):
    lab = stand_in()
    rig = lab.rig(policy())
    lab.switch.traffic_manager.stuck["tail_drop_enable"] = False
    found = rig.session.review(driver.REVIEW_S)
    assert "tf1.tm.queue.buffer pipe=1 pg_id=3 pg_queue=16: tail_drop_enable is False, not True" in found
    assert rig.session.review(driver.REVIEW_S) == []


def test_a_wrong_speed_a_missing_port_and_the_chips_small_pool_are_reported(stand_in):
    lab = stand_in()
    lab.switch.restart()
    lab.switch.traffic_manager.add_port(141, 10)
    lab.site.write_text(lab.site.read_text() + "  5: {dev_port: 8, speed: 10Gbit}\n")
    speed, missing, pool = lab.rig(policy()).differences()
    assert speed.endswith("dev_port=141: scheduling_speed is BF_SPEED_10G, not BF_SPEED_25G")
    assert missing == "port 5: dev_port 8 has not been added to the switch"
    assert pool.endswith("it holds 2.42272 MB, and the buffers add up to 6.25 MB")
