#include "embedded/port.h"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace p4qos::embedded {
namespace {

// TPACKET_V2 hands over each frame as it arrives. V3 waits for a block to fill or time out, a millisecond at best.
constexpr std::size_t kSlotBytes = 2048;  // a longer frame comes through the socket's own queue
constexpr std::size_t kSlots = 4096;      // half a second of full-size frames at 100 Mbit/s
constexpr std::size_t kBlockBytes = 16 * kSlotBytes;
constexpr std::size_t kRingBytes = kSlots * kSlotBytes;
constexpr int kSocketBufferBytes = 8 << 20;  // the kernel cuts this to the host's limit
constexpr std::size_t kSendAtOnce = 64;
constexpr std::size_t kTagBytes = 4;
constexpr std::size_t kAddressBytes = std::size_t{2} * ETH_ALEN;

template <typename Value>
int set_option(int fd, int level, int name, const Value& value) {
  return setsockopt(fd, level, name, &value, sizeof value);
}

// The kernel moves a frame's outer VLAN tag into the slot's header. This puts it back, in the room before the frame.
std::uint8_t* restore_tag(const tpacket2_hdr& header, std::uint8_t* data) {
  const bool has_type = (header.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0;
  const std::array<std::uint16_t, 2> tag = {htons(has_type ? header.tp_vlan_tpid : ETH_P_8021Q),
                                            htons(header.tp_vlan_tci)};
  std::uint8_t* start = data - kTagBytes;
  std::memmove(start, data, kAddressBytes);
  std::memcpy(start + kAddressBytes, tag.data(), kTagBytes);
  return start;
}

}  // namespace

void Port::Unmap::operator()(std::uint8_t* ring) const { munmap(ring, kRingBytes); }

// Protocol 0 receives nothing until bind() names the interface.
Port::Port(std::uint32_t number, const std::string& interface)
    : number_(number), socket_(checked(socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), interface)) {
  const int index = static_cast<int>(if_nametoindex(interface.c_str()));
  checked(index == 0 ? -1 : 0, interface);

  checked(set_option(fd(), SOL_PACKET, PACKET_VERSION, int{TPACKET_V2}), interface);
  checked(set_option(fd(), SOL_PACKET, PACKET_RESERVE, unsigned{kTagBytes}), interface);
  checked(set_option(fd(), SOL_PACKET, PACKET_COPY_THRESH, 1), interface);
  checked(set_option(fd(), SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes), interface);
  checked(set_option(fd(), SOL_SOCKET, SO_SNDBUF, kSocketBufferBytes), interface);
  set_option(fd(), SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);  // before Linux 4.20, frame() does this work

  const tpacket_req request{kBlockBytes, kRingBytes / kBlockBytes, kSlotBytes, kSlots};
  checked(set_option(fd(), SOL_PACKET, PACKET_RX_RING, request), interface);
  void* ring = mmap(nullptr, kRingBytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd(), 0);
  checked(ring == MAP_FAILED ? -1 : 0, interface);
  ring_.reset(static_cast<std::uint8_t*>(ring));

  packet_mreq promiscuous{};
  promiscuous.mr_ifindex = index;
  promiscuous.mr_type = PACKET_MR_PROMISC;
  checked(set_option(fd(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, promiscuous), interface);

  sockaddr_ll address{};
  address.sll_family = AF_PACKET;
  address.sll_protocol = htons(ETH_P_ALL);
  address.sll_ifindex = index;
  checked(bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address), interface);
}

tpacket2_hdr* Port::slot() const { return reinterpret_cast<tpacket2_hdr*>(ring_.get() + (next_slot_ * kSlotBytes)); }

bool Port::has_frame() const { return (__atomic_load_n(&slot()->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) != 0; }

void Port::release() {
  __atomic_store_n(&slot()->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
  next_slot_ = (next_slot_ + 1) % kSlots;
}

bool Port::read_oversized(std::size_t size) {
  oversized_.resize(kTagBytes + size);
  ssize_t got = recv(fd(), oversized_.data() + kTagBytes, size, 0);
  // A pending link error is reported in place of the frame, which must not stay behind for the next slot.
  if (got < 0 && errno == ENETDOWN) got = recv(fd(), oversized_.data() + kTagBytes, size, 0);
  return got == static_cast<ssize_t>(size);
}

std::optional<executor::Frame> Port::frame() {
  const tpacket2_hdr& header = *slot();
  auto* start = reinterpret_cast<std::uint8_t*>(slot());
  std::uint8_t* data = start + header.tp_mac;
  std::size_t size = header.tp_len;
  bool whole = header.tp_snaplen == size;
  if ((header.tp_status & TP_STATUS_COPY) != 0) {
    whole = read_oversized(size);
    data = oversized_.data() + kTagBytes;
  }
  const auto* source = reinterpret_cast<const sockaddr_ll*>(start + TPACKET_ALIGN(sizeof header));
  if (source->sll_pkttype == PACKET_OUTGOING) return std::nullopt;
  if (!whole) {
    ++receive_dropped_;
    return std::nullopt;
  }
  if ((header.tp_status & TP_STATUS_VLAN_VALID) != 0 && size >= kAddressBytes) {
    data = restore_tag(header, data);
    size += kTagBytes;
  }
  ++received_;
  return executor::Frame{number_, data, size, size};
}

// PACKET_QDISC_BYPASS would be faster, but a queue loop is a qdisc.
void Port::send(Batch& batch) {
  std::array<iovec, kSendAtOnce> parts;
  std::array<mmsghdr, kSendAtOnce> messages;
  std::uint8_t* data = batch.bytes.data();
  for (std::size_t first = 0; first < batch.sizes.size(); first += kSendAtOnce) {
    const std::size_t count = std::min(kSendAtOnce, batch.sizes.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      parts[i] = {data, batch.sizes[first + i]};
      messages[i] = {};
      messages[i].msg_hdr.msg_iov = &parts[i];
      messages[i].msg_hdr.msg_iovlen = 1;
      data += parts[i].iov_len;
    }
    for (std::size_t done = 0; done < count;) {
      const int sent = std::max(0, sendmmsg(fd(), &messages[done], count - done, 0));
      sent_ += sent;
      done += sent;
      if (done < count) {  // the call stopped at a frame that the kernel refused
        ++send_dropped_;
        ++done;
      }
    }
  }
  batch.bytes.clear();
  batch.sizes.clear();
}

void Port::clear_error() const {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
}

PortStatistics Port::statistics() {
  tpacket_stats since_last_read{};
  socklen_t size = sizeof since_last_read;
  checked(getsockopt(fd(), SOL_PACKET, PACKET_STATISTICS, &since_last_read, &size), "PACKET_STATISTICS");
  receive_dropped_ += since_last_read.tp_drops;
  return {received_, sent_, receive_dropped_, send_dropped_};
}

}  // namespace p4qos::embedded
