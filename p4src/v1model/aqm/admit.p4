// Admission at a port with active queue management, in place of Admit. Reads the profile's limit and the backlog.
// Writes qos.fate, counts it, and gives the packet's sequence.
//
// A packet that the second pass drops has used the link, so each algorithm makes its drops here. They count as
// dropped by the weight. A port has an entry in the table of one algorithm.
#ifndef P4QOS_V1MODEL_AQM_ADMIT_P4
#define P4QOS_V1MODEL_AQM_ADMIT_P4

#include "../measure.p4"
#include "codel.p4"
#include "dualpi2.p4"
#include "pie.p4"

control AdmitByAqm(inout qos_t qos, inout work_h work, inout aqm_work_h aqm, in bit<2> ecn, inout stamp_h stamp) {
    apply {
        work.slot = (bit<32>)qos.slot;
        port_backlog.read(work.port_backlog, work.row);
        aqm.ahead_bytes = work.port_backlog[63:32];
        work.port_backlog = work.port_backlog + work.frame;
        work.level = work.buffer_in_bytes == 1 ? work.port_backlog[63:32] : work.port_backlog[31:0];

        if (work.level > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        } else {
            AqmDualPi2.apply(qos, work, aqm, ecn, stamp);
            if (stamp.port < STAMP_IN_C) {  // for a moment, at a change of service, a port has two entries
                AqmCodel.apply(qos, work, aqm, ecn, stamp);
                AqmPie.apply(qos, work, aqm, ecn, stamp);
            }
        }

        CountArrival.apply(qos, work, stamp);
        if (qos.fate == ADMITTED) {
            port_backlog.write(work.row, work.port_backlog);
            if (stamp.port >= STAMP_IN_C) {
                JoinDualQueue.apply(work, stamp);
            }
        }
    }
}

#endif
