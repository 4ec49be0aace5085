// Reads the ingress port and which of the switch's own headers the frame carries. Writes the port's
// role, and refuses what may not come in there: only a loop port may carry a stamp, and only the CPU
// port a probe.
#ifndef P4QOS_V1MODEL_PORTS_P4
#define P4QOS_V1MODEL_PORTS_P4

#include "registers.p4"

control CheckPort(in headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action loop_port() {
        meta.from_loop = 1;
    }

    action edge_port(bit<1> untrusted, bit<1> learns) {
        meta.qos.rewrite_dscp = untrusted;
        meta.learns = learns;
    }

    // Every port of a switch that watches flows: their acknowledgements may come in anywhere.
    action watched_port(bit<1> untrusted, bit<1> learns) {
        edge_port(untrusted, learns);
        meta.flow.setValid();
    }

    table port_role {
        key = { meta.in_port : exact @name("port"); }
        actions = { loop_port; edge_port; watched_port; @defaultonly NoAction; }
        const default_action = NoAction();
        size = 512;
    }

    action refuse(in bit<32> reason) {
        refused.read(meta.work.step.long_word, reason);
        meta.work.step.long_word = meta.work.step.long_word + 1;
        refused.write(reason, meta.work.step.long_word);
        mark_to_drop(std);
        exit;
    }

    apply {
        port_role.apply();
        if (std.parser_error != error.NoError) {
            if (!hdr.ports.isValid() && meta.is_wrapped == 0) {  // what is carried is not the switch's to judge
                refuse(MALFORMED);
            }
        }
        if (hdr.stamp.isValid()) {
            if (meta.from_loop == 0) {
                refuse(FORGED_STAMP);
            }
        } else if (hdr.probe.isValid()) {
            if (meta.in_port != CPU_PORT) {
                refuse(FORGED_PROBE);
            }
        } else if (meta.from_loop == 1) {
            refuse(UNSTAMPED);
        } else if (meta.qos.rewrite_dscp == 1) {
            meta.qos.key.dscp = 0;
        }
    }
}

#endif
