// Somebody else's forwarding: a static IPv4 router that knows nothing of p4qos.
#ifndef EXAMPLE_ROUTE_P4
#define EXAMPLE_ROUTE_P4

const bit<9> NO_ROUTE = 511;

control Route(inout ethernet_h ethernet, in ipv4_h ipv4, out bit<9> out_port) {
    action next_hop(bit<9> port, bit<48> address) {
        out_port = port;
        ethernet.dst = address;
    }

    action no_route() {
        out_port = NO_ROUTE;
    }

    table routes {
        key = {
            ipv4.isValid() : exact;
            ipv4.dst : ternary;  // Tofino's compiler takes no constant entries for `lpm`
        }
        actions = { next_hop; no_route; }
        const entries = {
            (true, 0x0a000001 &&& 0xffffffff) : next_hop(1, 0x020000000001);
            (true, 0x0a000002 &&& 0xffffffff) : next_hop(2, 0x020000000002);
            (true, 0x0a000000 &&& 0xffffff00) : next_hop(3, 0x020000000003);
        }
        const default_action = no_route();
    }

    apply {
        routes.apply();
    }
}

#endif
