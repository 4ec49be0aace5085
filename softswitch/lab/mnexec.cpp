// mnexec [-cdnp] [-a PID] COMMAND...
//
// Mininet starts every node and command through a program of this name, which its Python package does not contain.
// This one takes the options that the package passes.
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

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
  return optind == argc ? 2 : check(execvp(argv[optind], argv + optind), argv[optind]);
}

}  // namespace
}  // namespace p4qos::lab

int main(int argc, char** argv) {
  return p4qos::lab::guarded([&] { return p4qos::lab::run(argc, argv); });
}
