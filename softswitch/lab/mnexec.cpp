// mnexec [-cdnp] [-a PID] COMMAND...
//
// Mininet starts every node and command through a program of this name, which its Python package does not contain.
// This one takes the options that the package passes.
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <string>

#include "lab/system.h"

namespace p4qos::lab {
namespace {

void close_inherited() {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, 3, ~0U, 0) == 0) return;
#endif
  for (int fd = getdtablesize(); fd > 2; --fd) close(fd);
}

/// A user namespace refuses setgroups, and tcpdump then refuses to start. Here the call does nothing and succeeds.
void tolerate_setgroups() {
#if defined(__x86_64__) || defined(__aarch64__)
#ifdef __x86_64__
  constexpr unsigned kArchitecture = AUDIT_ARCH_X86_64;
#else
  constexpr unsigned kArchitecture = AUDIT_ARCH_AARCH64;
#endif
  const Descriptor setting(open("/proc/self/setgroups", O_RDONLY | O_CLOEXEC));
  char first = 0;
  if (read(setting.get(), &first, 1) != 1 || first != 'd') return;  // "deny" or "allow"
  std::array<sock_filter, 6> code{{
      {BPF_LD | BPF_ABS, 0, 0, offsetof(seccomp_data, arch)},
      {BPF_JMP | BPF_JEQ, 0, 3, kArchitecture},
      {BPF_LD | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ, 0, 1, SYS_setgroups},
      {BPF_RET, 0, 0, SECCOMP_RET_ERRNO},
      {BPF_RET, 0, 0, SECCOMP_RET_ALLOW},
  }};
  const sock_fprog program{code.size(), code.data()};
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
#endif
}

void detach() {
  if (getpgrp() == getpid() && check(fork(), "cannot fork") != 0) _exit(0);  // a group's leader cannot leave it
  setsid();
}

void isolate() {
  check(unshare(CLONE_NEWNET | CLONE_NEWNS), "cannot make a node's namespaces");
  mount("sysfs", "/sys", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
}

void attach(const std::string& pid) {
  const Descriptor folder(check(open(".", O_PATH | O_CLOEXEC), "cannot open the current folder"));
  for (const char* kind : {"net", "mnt"}) {
    const std::string path = "/proc/" + pid + "/ns/" + kind;
    const Descriptor space(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.c_str()));
    check(setns(space.get(), 0), path.c_str());
  }
  check(fchdir(folder.get()), "cannot return to the current folder");
}

int run(int argc, char** argv) {
  for (int option = 0; (option = getopt(argc, argv, "+cdnpa:")) != -1;) {
    switch (option) {
      case 'c': close_inherited(); break;
      case 'd': detach(); break;
      case 'n': isolate(); break;
      case 'a': attach(optarg); break;
      case 'p': dprintf(STDOUT_FILENO, "\001%d\n", getpid()); break;
      default: return 2;
    }
  }
  tolerate_setgroups();
  return optind == argc ? 2 : check(execvp(argv[optind], argv + optind), argv[optind]);
}

}  // namespace
}  // namespace p4qos::lab

int main(int argc, char** argv) {
  return p4qos::lab::guarded([&] { return p4qos::lab::run(argc, argv); });
}
