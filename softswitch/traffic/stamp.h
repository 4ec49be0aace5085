// What a watcher of the queue loop reads from the stamp. See stamp_h in p4src/v1model/headers.p4.
#pragma once

#include <cstdint>

namespace p4qos::traffic {

// Whether a ceiling moved the packet to another class. `queue` points at the byte that selects the queue.
inline bool was_moved(const std::uint8_t* queue) { return (queue[2] & 0x80U) != 0; }

}  // namespace p4qos::traffic
