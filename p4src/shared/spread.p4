// Picks the candidates for dropping: an exact fraction of a class's packets, evenly spaced.
//
// Each packet that is passed over adds w / (1 - w) to the class's account, and each candidate takes 1
// out, so w of all packets are candidates. That needs one comparison and no coin.
//
// A packet is picked once the account has reached its `patience`. The drop precedences of a class share
// the account, and the better protected wait for a higher balance: they are picked only when there
// are too few of the others to keep it down.
#ifndef P4QOS_SPREAD_P4
#define P4QOS_SPREAD_P4

#include "types.p4"

// Register updates are macros: a function copies its arguments, and Tofino's stateful ALU has no room
// for the copies.
#define spread(account, drop_odds, patience, candidate) \
    if (account >= patience) {                          \
        account = account |-| ONE;                      \
        candidate = 1;                                  \
    } else {                                            \
        account = account + drop_odds;                  \
        candidate = 0;                                  \
    }

#endif
