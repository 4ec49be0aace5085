// Reads qos.delay_us. Writes qos.delay_bin: bin b holds the delays under 64 * 2^b microseconds that no
// lower bin holds, and bin 15 all from 1.05 s up.
#ifndef P4QOS_DELAY_BIN_P4
#define P4QOS_DELAY_BIN_P4

#include "types.p4"

control BinDelay(inout qos_t qos) {
    action set_bin(bit<4> bin) {
        qos.delay_bin = bin;
    }

    table delay_bin {
        key = { qos.delay_us : ternary @name("delay_us"); }
        actions = { set_bin; }
        const entries = {
            0 &&& 0xffffffc0 : set_bin(0);
            0 &&& 0xffffff80 : set_bin(1);
            0 &&& 0xffffff00 : set_bin(2);
            0 &&& 0xfffffe00 : set_bin(3);
            0 &&& 0xfffffc00 : set_bin(4);
            0 &&& 0xfffff800 : set_bin(5);
            0 &&& 0xfffff000 : set_bin(6);
            0 &&& 0xffffe000 : set_bin(7);
            0 &&& 0xffffc000 : set_bin(8);
            0 &&& 0xffff8000 : set_bin(9);
            0 &&& 0xffff0000 : set_bin(10);
            0 &&& 0xfffe0000 : set_bin(11);
            0 &&& 0xfffc0000 : set_bin(12);
            0 &&& 0xfff80000 : set_bin(13);
            0 &&& 0xfff00000 : set_bin(14);
        }
        const default_action = set_bin(15);
    }

    apply {
        delay_bin.apply();
    }
}

#endif
