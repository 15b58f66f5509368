#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>

#include "src/rehearsal/loader.h"
#include "src/support/stop.h"

namespace atguard::rehearsal {
namespace {

std::string own_folder() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&own_folder), &self);
  // The parts need this library's symbols.
  void* const library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  // The loader made this absolute before the program could change its folder.
  std::array<char, PATH_MAX> folder{};
  dlinfo(library, RTLD_DI_ORIGIN, folder.data());
  return folder.data();
}

/// Python loads LibTorch later, and is met at its first CUDA call.
[[gnu::constructor]] void on_load() {
  if (rehearsing()) load_ops();
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* list) {
        static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

bool is_loaded(const std::string& file) {
  return std::ranges::any_of(loaded_libraries(),
                             [&](const std::string& path) { return path.ends_with('/' + file); });
}

void load_part(const char* file) {
  if (dlopen((own_folder() + '/' + file).c_str(), RTLD_NOW) == nullptr) {
    stop(std::string{"the rehearsal device cannot start: "} + dlerror());
  }
}

// Neither takes a lock of its own: dlopen has one, and runs a library's constructors once.
bool rehearsing() {
  static constinit std::atomic<bool> found{false};
  if (!found && is_loaded("libc10.so")) {
#ifdef ATGUARD_SIMULATED_RUNTIME
    take_over_cuda();
#endif
    found = true;
  }
  return found;
}

void load_ops() {
  static constinit std::atomic<bool> loaded{false};
  if (loaded) return;
  load_part(ATGUARD_REHEARSAL_OPS);
  loaded = true;
}

}  // namespace atguard::rehearsal
