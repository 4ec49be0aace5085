#include "embedded/port.h"

#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace p4qos::embedded {
namespace {

constexpr std::size_t kSlotBytes = 2048;     // a longer frame comes through the socket's own queue
constexpr std::size_t kSlots = 4096;         // half a second of full-size frames at 100 Mbit/s
constexpr int kSocketBufferBytes = 8 << 20;  // the kernel cuts this to the host's limit
constexpr std::size_t kSendAtOnce = 64;

}  // namespace

Port::Port(std::uint32_t number, const std::string& interface)
    : number_(number), ring_(SOCK_NONBLOCK, kSlotBytes, kSlots, interface.c_str()) {
  const char* name = interface.c_str();
  const int index = static_cast<int>(if_nametoindex(name));
  check(index == 0 ? -1 : 0, name);

  const Descriptor& socket = ring_.socket();
  check(set_option(socket, SOL_PACKET, PACKET_COPY_THRESH, 1), name);
  check(set_option(socket, SOL_SOCKET, SO_RCVBUF, kSocketBufferBytes), name);
  check(set_option(socket, SOL_SOCKET, SO_SNDBUF, kSocketBufferBytes), name);
  set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);  // before Linux 4.20, frame() does this work
  check(set_option(socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, packet_mreq{index, PACKET_MR_PROMISC, 0, {}}), name);
  check(bind_to_device(socket, index, ETH_P_ALL), name);
}

bool Port::read_oversized(std::size_t size) {
  oversized_.resize(Ring::kTagBytes + size);
  ssize_t got = recv(fd(), oversized_.data() + Ring::kTagBytes, size, 0);
  // A pending link error is reported in place of the frame, which must not stay behind for the next slot.
  if (got < 0 && errno == ENETDOWN) got = recv(fd(), oversized_.data() + Ring::kTagBytes, size, 0);
  return got == static_cast<ssize_t>(size);
}

std::optional<executor::Frame> Port::frame() {
  const tpacket2_hdr& header = ring_.header();
  std::uint8_t* data = ring_.data();
  const std::size_t size = header.tp_len;
  bool whole = header.tp_snaplen == size;
  if ((header.tp_status & TP_STATUS_COPY) != 0) {
    whole = read_oversized(size);
    data = oversized_.data() + Ring::kTagBytes;
  }
  if (ring_.source().sll_pkttype == PACKET_OUTGOING) return std::nullopt;
  if (!whole) {
    ++receive_dropped_;
    return std::nullopt;
  }
  const std::size_t tag_bytes = ring_.restore_tag(data);
  ++received_;
  return executor::Frame{number_, data - tag_bytes, size + tag_bytes, size + tag_bytes};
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

PortStatistics Port::statistics() { return {received_, sent_, receive_dropped_ + ring_.dropped(), send_dropped_}; }

}  // namespace p4qos::embedded
