// p4qos-sandbox COMMAND...
//
// Runs a command in new network, mount and process namespaces, and in a new user namespace unless it already has the
// right to make those. When the command ends, or this program or its parent does, even by SIGKILL, the kernel kills
// every process inside, and the devices go with the last of them.
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <string>

#include "lab/system.h"

namespace p4qos::lab {
namespace {

constexpr int kNamespaces = CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID;

volatile sig_atomic_t init_pid = 0;

bool write_file(const char* path, const std::string& text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return file && write(file.get(), text.data(), text.size()) >= 0;
}

bool privileged() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> held{};
  const unsigned needed = 1U << CAP_SYS_ADMIN | 1U << CAP_NET_ADMIN | 1U << CAP_NET_RAW;
  return geteuid() == 0 && syscall(SYS_capget, &header, held.data()) == 0 && (held[0].effective & needed) == needed;
}

// Root stays out of a user namespace: in one it could neither raise priorities nor read the user's files.
void enter_namespaces() {
  if (privileged()) {
    check(unshare(kNamespaces), "cannot make namespaces");
    return;
  }
  const std::string user = "0 " + std::to_string(geteuid()) + " 1";
  const std::string group = "0 " + std::to_string(getegid()) + " 1";
  check(unshare(CLONE_NEWUSER | kNamespaces), "cannot make a user namespace");
  const bool mapped = write_file("/proc/self/setgroups", "deny") && write_file("/proc/self/uid_map", user) &&
                      write_file("/proc/self/gid_map", group);
  check(mapped ? 0 : -1, "cannot become root in a user namespace");
}

void furnish() {
  constexpr unsigned kFlags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make the mounts private");
  check(mount("proc", "/proc", "proc", kFlags, nullptr), "cannot mount /proc");
  mount("sysfs", "/sys", "sysfs", kFlags, nullptr);  // only so that /sys/class/net lists the devices in here
  write_file("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");  // absent on a kernel without IPv6

  const Descriptor control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  ifreq loopback{{"lo"}, {}};
  loopback.ifr_flags = IFF_UP;
  check(ioctl(control.get(), SIOCSIFFLAGS, &loopback), "cannot configure the network namespace");
}

/// Reaps every child until `pid` ends, and gives its status as a shell would.
int wait_for(pid_t pid) {
  int status = 0;
  for (pid_t ended = 0; ended != pid;) {
    ended = wait(&status);
    if (errno != EINTR) check(ended, "cannot wait for the command");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// Process 1 of the sandbox. `lifeline` hangs up if the process outside has gone.
int init(char** command, int lifeline) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pollfd outside{lifeline, 0, 0};
  if (poll(&outside, 1, 0) != 0) return 3;
  furnish();
  const pid_t pid = check(fork(), "cannot fork");
  if (pid == 0) check(execvp(command[0], command), command[0]);
  return wait_for(pid);
}

int run(char** command) {
  const pid_t parent = getppid();
  enter_namespaces();
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a change of credentials clears this, so it comes second
  if (getppid() != parent) return 3;

  std::array<int, 2> lifeline{};
  check(pipe2(lifeline.data(), O_CLOEXEC), "cannot make a pipe");
  init_pid = check(fork(), "cannot fork");
  if (init_pid == 0) {
    close(lifeline[1]);
    return init(command, lifeline[0]);
  }
  // The terminal's Ctrl-C reaches the command by itself. After SIGTERM, our exit says that all inside are gone.
  signal(SIGINT, SIG_IGN);
  signal(SIGTERM, [](int /*signal*/) { kill(init_pid, SIGKILL); });
  return wait_for(init_pid);
}

}  // namespace
}  // namespace p4qos::lab

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: p4qos-sandbox COMMAND...\n", stderr);
    return 2;
  }
  return p4qos::lab::guarded([&] { return p4qos::lab::run(argv + 1); });
}
