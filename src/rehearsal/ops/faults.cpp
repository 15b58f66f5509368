#include "src/rehearsal/ops/faults.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "src/diagnosis/origin.h"
#include "src/rehearsal/machine/memory.h"

namespace atguard::rehearsal {
namespace {

constexpr std::array kFaults{SIGSEGV, SIGBUS};
std::array<struct sigaction, kFaults.size()> earlier_handlers;

#ifdef __x86_64__
/// An x86 does not report an address with bits as high as a device address has. So each one in a
/// register becomes an address of the operating system's, one for each GPU, and the instruction
/// faults again on that.
constexpr uintptr_t kTraps = 0xFFFF'A000'0000'0000;
constexpr int kTrapBits = 44;

/// @returns whether the instruction should be tried again.
bool lay_traps(const siginfo_t& fault, ucontext_t& context) {
  bool laid = false;
  for (int i = REG_R8; fault.si_code == SI_KERNEL && i < REG_RSP; ++i) {
    greg_t& value = context.uc_mcontext.gregs[i];
    if (const std::optional<int> gpu = gpu_of(reinterpret_cast<void*>(value))) {
      // The middle of the range leaves room for an offset either way.
      value = static_cast<greg_t>(kTraps + ((uintptr_t{2} * *gpu + 1) << (kTrapBits - 1)) +
                                  (value & 0xFFF));
      laid = true;
    }
  }
  return laid;
}

std::optional<int> faulting_gpu(const siginfo_t& fault) {
  const uintptr_t gpu = (reinterpret_cast<uintptr_t>(fault.si_addr) - kTraps) >> kTrapBits;
  return gpu < kGpus ? std::optional{static_cast<int>(gpu)} : std::nullopt;
}
#else
bool lay_traps(const siginfo_t& /*fault*/, ucontext_t& /*context*/) { return false; }

/// An Arm reports the address without its top byte.
std::optional<int> faulting_gpu(const siginfo_t& fault) {
  const uintptr_t top = kAddressTag >> 8 << (kAddressBits + 8);
  return gpu_of(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(fault.si_addr) | top));
}
#endif

/// @returns false unless this is a thread of Python's.
bool print_python_stack() {
  auto* const thread_state =
      reinterpret_cast<void* (*)()>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  auto* const dump =
      reinterpret_cast<void (*)(int, void*)>(dlsym(RTLD_DEFAULT, "_Py_DumpTraceback"));
  if (thread_state == nullptr || dump == nullptr || thread_state() == nullptr) return false;
  dump(STDERR_FILENO, thread_state());
  return true;
}

void on_fault(int signal, siginfo_t* fault, void* context) {
  if (lay_traps(*fault, *static_cast<ucontext_t*>(context))) return;
  for (size_t i = 0; i < kFaults.size(); ++i) sigaction(kFaults[i], &earlier_handlers[i], nullptr);
  // Returning repeats a fault, but not a signal that was sent.
  if (fault->si_code <= 0) {
    std::raise(signal);
  } else if (const std::optional<int> gpu = faulting_gpu(*fault)) {
    std::fprintf(stderr,
                 "atguard: rehearsal: the host used an address in the memory of cuda:%d. Copy the "
                 "tensor to the CPU first.\n",
                 *gpu);
    // Finding the line is not safe in a handler, but the process is lost, and must not hang.
    alarm(30);
    if (!print_python_stack()) std::fprintf(stderr, "  at %s\n", Origin::here().describe().c_str());
  }
}

}  // namespace

void explain_host_reads() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (size_t i = 0; i < kFaults.size(); ++i) sigaction(kFaults[i], &action, &earlier_handlers[i]);
}

}  // namespace atguard::rehearsal
