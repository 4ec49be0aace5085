#include "lab/tap.h"

#include <linux/filter.h>

namespace p4qos::lab {
namespace {

constexpr size_t kSlotHeaderBytes = 80;  // the kernel's header and address, padded, and room for a VLAN tag

size_t slot_bytes_for(size_t snap_bytes) {
  size_t bytes = 256;
  while (bytes < snap_bytes + kSlotHeaderBytes) bytes *= 2;
  return bytes;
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
  check(set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, program), "cannot filter a tap");
}

}  // namespace

Tap::Tap(const std::vector<Way>& ways, size_t snap_bytes, size_t slots)
    : ring_(0, slot_bytes_for(snap_bytes), slots, "cannot set up a tap") {
  admit_only(ring_.socket(), ways);
  check(bind_to_device(ring_.socket(), ways.size() == 1 ? ways[0].device : 0, ETH_P_ALL), "cannot bind to a device");
}

bool Tap::next(Sighting& sighting) {
  if (holding_) ring_.release();
  holding_ = ring_.has_frame();
  if (!holding_) return false;
  const tpacket2_hdr& header = ring_.header();
  const size_t tag_bytes = ring_.restore_tag(ring_.data());
  sighting = {{ring_.source().sll_ifindex, ring_.source().sll_pkttype == PACKET_OUTGOING},
              header.tp_sec * kSecond + header.tp_nsec - offset_,
              ring_.data() - tag_bytes,
              header.tp_snaplen + tag_bytes,
              header.tp_len + tag_bytes};
  return true;
}

Descriptor open_outlet(int device) {
  Descriptor outlet(check(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), "cannot open a packet socket"));
  check(bind_to_device(outlet, device, 0), "cannot bind to a device");
  return outlet;
}

}  // namespace p4qos::lab
