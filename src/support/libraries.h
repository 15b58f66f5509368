#pragma once

#include <dlfcn.h>

#include <string_view>

namespace atguard {

/// The file name of the shared library that holds an address, or nothing.
inline std::string_view library_of(const void* address) {
  Dl_info library{};
  std::string_view path = dladdr(address, &library) != 0 ? library.dli_fname : "";
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

}  // namespace atguard
