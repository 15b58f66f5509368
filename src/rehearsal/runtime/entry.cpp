#include "src/rehearsal/runtime/entry.h"

#include <dlfcn.h>

#include <tuple>

#include "src/rehearsal/loader.h"
#include "src/rehearsal/runtime/functions.h"
#include "src/support/stop.h"

namespace atguard::rehearsal {
namespace {

bool is_ours(void* function) {
  Dl_info self{};
  Dl_info other{};
  dladdr(reinterpret_cast<void*>(&is_ours), &self);
  return dladdr(function, &other) != 0 && other.dli_fbase == self.dli_fbase;
}

/// RTLD_NEXT would miss a library that a plug-in has loaded for itself alone.
void* real_function(const char* name) {
  for (const std::string& path : loaded_libraries()) {
    void* const library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* const function = dlsym(library, name);
    // Staying open keeps the function's address good.
    if (function != nullptr && !is_ours(function)) return function;
    dlclose(library);
  }
  return nullptr;
}

void* simulated_function(std::string_view name) {
  for (const auto list : {error_functions, device_functions, memory_functions, stream_functions,
                          graph_functions, launch_functions, driver_functions}) {
    for (const Function& function : list()) {
      if (function.name == name) return function.address;
    }
  }
  return nullptr;
}

void* cached(std::atomic<void*>& cache, const auto& find, const char* name) {
  if (cache == nullptr) cache = find(name);
  return cache;
}

}  // namespace

Word call(Entry& entry, const Words& words) {
  const bool simulated = rehearsing();
  void* const function = simulated ? cached(entry.simulated, simulated_function, entry.name)
                                   : cached(entry.real, real_function, entry.name);
  if (function == nullptr) {
    if (simulated) refuse_function(entry.name);
    return entry.refusal;
  }
  return std::apply(reinterpret_cast<Word (*)(ATGUARD_WORDS(Word))>(function), words);
}

void take_over_cuda() {
  if (!is_ours(dlsym(RTLD_DEFAULT, "cudaGetErrorName"))) {
    stop(
        "the rehearsal device was loaded after the CUDA runtime, and cannot take effect. Link "
        "atguard::rehearsal to the program, or name libatguard_rehearsal.so in LD_PRELOAD.");
  }
  if (is_loaded("libcuda.so.1") || is_loaded("libcuda.so")) {
    stop(
        "the NVIDIA driver was loaded before LibTorch, so the rehearsal device cannot take effect. "
        "Do not link libcuda, and load LibTorch before anything else that uses CUDA.");
  }
  // They bear the names libcuda.so.1 and libnvidia-ml.so.1, so whoever asks for those gets them.
  load_part(ATGUARD_REHEARSAL_DRIVER);
  load_part(ATGUARD_REHEARSAL_NVML);
}

}  // namespace atguard::rehearsal
