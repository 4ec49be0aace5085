#include "lab/tap.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "lab/frame.h"

namespace p4qos::lab {
namespace {

constexpr size_t kSlotHeaderBytes = 80;  // the kernel's header and address, padded, and room for a VLAN tag
constexpr size_t kLeastBlockBytes = 65536;
constexpr size_t kAddressesBytes = 12;
constexpr size_t kAddressOffset =
    (sizeof(tpacket2_hdr) + TPACKET_ALIGNMENT - 1) / TPACKET_ALIGNMENT * TPACKET_ALIGNMENT;

Descriptor open_packet_socket() {
  return Descriptor(check(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "cannot open a packet socket"));
}

void bind_to(const Descriptor& socket, int device, uint16_t protocol) {
  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_protocol = htons(protocol);
  address.sll_ifindex = device;
  check(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "cannot bind to a device");
}

/// Computes `Way::key` of each frame, and accepts those in the list.
void admit_only(const Descriptor& socket, const std::vector<Way>& ways) {
  const auto ancillary = [](int field) { return static_cast<uint32_t>(SKF_AD_OFF + field); };
  std::vector<sock_filter> code{
      {BPF_LDX | BPF_IMM, 0, 0, 0},
      {BPF_LD | BPF_ABS, 0, 0, ancillary(SKF_AD_PKTTYPE)},
      {BPF_JMP | BPF_JEQ, 0, 1, PACKET_OUTGOING},
      {BPF_LDX | BPF_IMM, 0, 0, 1},
      {BPF_LD | BPF_ABS, 0, 0, ancillary(SKF_AD_IFINDEX)},
      {BPF_ALU | BPF_LSH, 0, 0, 1},
      {BPF_ALU | BPF_OR | BPF_X, 0, 0, 0},
  };
  for (const Way& way : ways) {
    code.push_back({BPF_JMP | BPF_JEQ, 0, 1, way.key()});
    code.push_back({BPF_RET, 0, 0, UINT32_MAX});
  }
  code.push_back({BPF_RET, 0, 0, 0});
  const sock_fprog program{static_cast<uint16_t>(code.size()), code.data()};
  check(setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program), "cannot filter a tap");
}

template <typename Value>
void set_option(const Descriptor& socket, int name, const Value& value) {
  check(setsockopt(socket.get(), SOL_PACKET, name, &value, sizeof value), "cannot set up a tap");
}

}  // namespace

Tap::Tap(const std::vector<Way>& ways, size_t snap_bytes, size_t slots) : socket_(open_packet_socket()) {
  while (slot_bytes_ < snap_bytes + kSlotHeaderBytes) slot_bytes_ *= 2;
  const size_t block_bytes = std::max(slot_bytes_, kLeastBlockBytes);
  const size_t blocks = (slots * slot_bytes_ + block_bytes - 1) / block_bytes;
  slots_ = blocks * block_bytes / slot_bytes_;
  const auto narrow = [](size_t value) { return static_cast<unsigned>(value); };
  admit_only(socket_, ways);
  set_option(socket_, PACKET_VERSION, int{TPACKET_V2});
  set_option(socket_, PACKET_RESERVE, narrow(kVlanBytes));
  set_option(socket_, PACKET_RX_RING,
             tpacket_req{narrow(block_bytes), narrow(blocks), narrow(slot_bytes_), narrow(slots_)});
  void* ring = mmap(nullptr, slots_ * slot_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, socket_.get(), 0);
  check(ring == MAP_FAILED ? -1 : 0, "cannot map a tap's ring");
  ring_ = static_cast<uint8_t*>(ring);
  bind_to(socket_, ways.size() == 1 ? ways[0].device : 0, ETH_P_ALL);
}

Tap::~Tap() { munmap(ring_, slots_ * slot_bytes_); }

bool Tap::next(Sighting& sighting) {
  if (holding_) {
    __atomic_store_n(&reinterpret_cast<tpacket2_hdr*>(slot())->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    position_ = (position_ + 1) % slots_;
  }
  const auto* header = reinterpret_cast<const tpacket2_hdr*>(slot());
  const uint32_t status = __atomic_load_n(&header->tp_status, __ATOMIC_ACQUIRE);
  holding_ = (status & TP_STATUS_USER) != 0;
  if (!holding_) return false;

  uint8_t* data = slot() + header->tp_mac;
  size_t tag_bytes = 0;
  if ((status & TP_STATUS_VLAN_VALID) != 0) {  // the kernel takes the outer tag off before any tap sees it
    tag_bytes = kVlanBytes;
    data = static_cast<uint8_t*>(std::memmove(data - kVlanBytes, data, kAddressesBytes));
    store16(data + kAddressesBytes, header->tp_vlan_tpid);
    store16(data + kAddressesBytes + 2, header->tp_vlan_tci);
  }
  const auto* address = reinterpret_cast<const sockaddr_ll*>(slot() + kAddressOffset);
  sighting = {{address->sll_ifindex, address->sll_pkttype == PACKET_OUTGOING},
              header->tp_sec * kSecond + header->tp_nsec - offset_,
              data,
              header->tp_snaplen + tag_bytes,
              header->tp_len + tag_bytes};
  return true;
}

uint64_t Tap::dropped() {
  tpacket_stats since_last{};
  socklen_t size = sizeof since_last;
  check(getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &since_last, &size), "cannot read a tap's counts");
  return dropped_ += since_last.tp_drops;
}

Descriptor open_outlet(int device) {
  Descriptor socket = open_packet_socket();
  bind_to(socket, device, 0);
  return socket;
}

}  // namespace p4qos::lab
