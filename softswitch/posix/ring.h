// A packet socket that receives through a ring shared with the kernel.
#pragma once

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "posix/descriptor.h"

namespace p4qos {

/// Device 0 is every device. With protocol 0 the socket only sends.
inline int bind_to_device(const Descriptor& socket, int device, uint16_t protocol) {
  const sockaddr_ll address{AF_PACKET, htons(protocol), device, 0, 0, 0, {}};
  return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

/// It receives nothing until its socket is bound. An error names `doing`.
class Ring {
 public:
  static constexpr size_t kTagBytes = 4;

  Ring(int socket_flags, size_t slot_bytes, size_t least_slots, const char* doing)
      : socket_(check(::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | socket_flags, 0), doing)), slot_bytes_(slot_bytes) {
    const size_t block_bytes = std::max<size_t>(slot_bytes, 65536);
    const size_t blocks = (least_slots * slot_bytes + block_bytes - 1) / block_bytes;
    bytes_ = blocks * block_bytes;
    const auto narrow = [](size_t value) { return static_cast<unsigned>(value); };
    const tpacket_req request{narrow(block_bytes), narrow(blocks), narrow(slot_bytes), narrow(bytes_ / slot_bytes)};
    // V2 hands over each frame as it arrives. V3 waits for a block to fill or time out, a millisecond at best.
    check(set_option(socket_, SOL_PACKET, PACKET_VERSION, int{TPACKET_V2}), doing);
    check(set_option(socket_, SOL_PACKET, PACKET_RESERVE, narrow(kTagBytes)), doing);
    check(set_option(socket_, SOL_PACKET, PACKET_RX_RING, request), doing);
    void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, socket_.get(), 0);
    check(memory == MAP_FAILED ? -1 : 0, doing);
    memory_ = static_cast<uint8_t*>(memory);
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { munmap(memory_, bytes_); }

  [[nodiscard]] const Descriptor& socket() const { return socket_; }

  /// While this holds, the next three describe the oldest frame, until `release` returns its slot to the kernel.
  [[nodiscard]] bool has_frame() const {
    return (__atomic_load_n(&header().tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) != 0;
  }
  [[nodiscard]] tpacket2_hdr& header() const { return *reinterpret_cast<tpacket2_hdr*>(memory_ + at_); }
  [[nodiscard]] uint8_t* data() const { return memory_ + at_ + header().tp_mac; }
  [[nodiscard]] const sockaddr_ll& source() const {
    return *reinterpret_cast<const sockaddr_ll*>(memory_ + at_ + TPACKET_ALIGN(sizeof(tpacket2_hdr)));
  }

  void release() {
    __atomic_store_n(&header().tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    at_ = (at_ + slot_bytes_) % bytes_;
  }

  /// The kernel moves a frame's outer VLAN tag into the slot's header. This puts it back, in the room before `frame`,
  /// and returns how many bytes earlier the frame now starts.
  size_t restore_tag(uint8_t* frame) const {
    constexpr size_t kAddressesBytes = size_t{2} * ETH_ALEN;
    const tpacket2_hdr& slot = header();
    if ((slot.tp_status & TP_STATUS_VLAN_VALID) == 0 || slot.tp_len < kAddressesBytes) return 0;
    const bool has_type = (slot.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0;
    const std::array<uint16_t, 2> tag = {htons(has_type ? slot.tp_vlan_tpid : ETH_P_8021Q), htons(slot.tp_vlan_tci)};
    std::memmove(frame - kTagBytes, frame, kAddressesBytes);
    std::memcpy(frame - kTagBytes + kAddressesBytes, tag.data(), kTagBytes);
    return kTagBytes;
  }

  /// How many frames have found the ring full.
  uint64_t dropped() {
    tpacket_stats since_last{};
    socklen_t size = sizeof since_last;
    check(getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last, &size), "cannot read a ring's counts");
    return dropped_ += since_last.tp_drops;
  }

 private:
  Descriptor socket_;
  uint8_t* memory_ = nullptr;
  size_t slot_bytes_;
  size_t bytes_ = 0;
  size_t at_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace p4qos
