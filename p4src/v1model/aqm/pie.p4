// What PIE (RFC 8033) does for each arrival. Reads aqm.ahead_bytes. Writes qos.fate or the stamp's mark.
// The controller updates the probability.
#ifndef P4QOS_V1MODEL_AQM_PIE_P4
#define P4QOS_V1MODEL_AQM_PIE_P4

#include "dice.p4"

control AqmPie(inout qos_t qos, inout work_h work, inout aqm_work_h aqm, in bit<2> ecn, inout stamp_h stamp) {
    // Section 5.4 keeps drops from coming too close together, or too far apart.
    const bit<64> LEAST_SUM = (85 << 32) / 100;
    const bit<64> MOST_SUM = (85 << 32) / 10;

    register<bit<64>>(ROWS) pie_sum;

    action set_pie(bit<64> probability, bit<32> spared_bytes, bit<1> takes_marks) {
        aqm.probability = probability;
        aqm.spared_bytes = spared_bytes;
        aqm.takes_marks = takes_marks;
    }

    table aqm_pie {
        key = { qos.row : exact @name("row"); }
        actions = { set_pie; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        if (aqm_pie.apply().hit) {
            if (aqm.probability == 0) {
                pie_sum.write(work.row, 0);
            } else if (aqm.ahead_bytes > aqm.spared_bytes) {
                pie_sum.read(aqm.sum, work.row);
                aqm.sum = aqm.sum + aqm.probability;
                if (aqm.sum >= LEAST_SUM) {
                    AQM_ROLL()
                    if (aqm.sum >= MOST_SUM || aqm.roll < aqm.probability) {
                        aqm.sum = 0;
                        AQM_SIGNAL()
                    }
                }
                pie_sum.write(work.row, aqm.sum);
            }
        }
    }
}

#endif
