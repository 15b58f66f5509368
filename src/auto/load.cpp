// libatguard_auto.so itself. It may be preloaded into any process, so it needs only the C library,
// and loads libatguard.so once the process has loaded LibTorch.
#include <link.h>

#include <array>
#include <atomic>
#include <climits>

#include "src/auto/auto.h"
#include "src/support/stop.h"

namespace atguard {
namespace {

constexpr const char* kLibTorch = "libtorch_cpu.so";

constinit std::atomic<bool> waiting{false};

/// Null unless it is in the process. Runs its constructors if the loader has yet to.
void* if_loaded(const char* library, int flags = 0) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD | flags);
  dlerror();
  return handle;
}

void* load_beside(void* neighbour, const char* library) {
  if (void* const handle = if_loaded(library)) return handle;
  std::array<char, 2 * PATH_MAX> path{};
  dlinfo(neighbour, RTLD_DI_ORIGIN, path.data());
  const size_t length = std::strlen(path.data());
  std::snprintf(path.data() + length, path.size() - length, "/%s", library);
  return dlopen(path.data(), RTLD_NOW);
}

link_map* library_at(const void* address) {
  Dl_info unused{};
  void* library = nullptr;
  dladdr1(address, &unused, &library, RTLD_DL_LINKMAP);
  return static_cast<link_map*>(library);
}

void* this_library(int flags = 0) { return if_loaded(library_at(&waiting)->l_name, flags); }

void start(void* libtorch) {
  // LibTorch looks for its CUDA half only once, so that must have registered itself.
  if_loaded("libtorch_cuda.so");
  // From the program's LibTorch, wherever the one was that atguard was built against.
  if (ATGUARD_CUDA) load_beside(libtorch, "libc10_cuda.so");
  void* const atguard = load_beside(this_library(), "libatguard.so");
  void* const hold = atguard == nullptr ? nullptr : dlsym(atguard, "atguard_hold_guard");
  if (hold == nullptr) return stop_or_raise(dlerror());
  reinterpret_cast<decltype(&atguard_hold_guard)>(hold)();
}

bool needs_libtorch(const link_map& library) {
  uintptr_t names = 0;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
  }
  // The loader relocates this table only where it is writable.
  if (names < library.l_addr) names += library.l_addr;
  for (const ElfW(Dyn)* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED &&
        std::strcmp(reinterpret_cast<const char*>(names + entry->d_un.d_val), kLibTorch) == 0) {
      return true;
    }
  }
  return false;
}

/// A library starts after those that it needs. So LibTorch is ready when its first user starts.
void on_library_start(const void* address) {
  const link_map* const library = library_at(address);
  if (library == nullptr) return;
  for (const char* part : {"libtorch_", "libatguard"}) {
    if (std::strncmp(basename(library->l_name), part, std::strlen(part)) == 0) return;
  }
  if (needs_libtorch(*library) && waiting.exchange(false)) start(if_loaded(kLibTorch));
}

[[gnu::constructor]] void on_load() {
  if (void* const libtorch = if_loaded(kLibTorch)) return start(libtorch);
  // If dlopen has brought this library, those to come must still find the function below.
  this_library(RTLD_GLOBAL);
  waiting = true;
}

}  // namespace
}  // namespace atguard

/// Each shared library calls this hook of gprof's, if the process has it, before its constructors.
/// Standing in for dlopen instead would change where the loader searches.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" ATGUARD_API void __gmon_start__() {
  if (atguard::waiting) atguard::on_library_start(__builtin_return_address(0));
}
