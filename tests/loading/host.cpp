// A program without LibTorch. It runs the main() of a plugin that has it, or with no argument
// prints which of atguard's dependencies have been loaded into it.
#include <dlfcn.h>

#include <cstdio>
#include <initializer_list>

int main(int argc, char** argv) {
  if (argc > 1) return reinterpret_cast<int (*)()>(dlsym(dlopen(argv[1], RTLD_NOW), "main"))();
  std::printf("loaded:");
  for (const char* library : {"libatguard.so", "libc10.so", "libstdc++.so.6"}) {
    if (dlopen(library, RTLD_LAZY | RTLD_NOLOAD) != nullptr) std::printf(" %s", library);
  }
  std::puts("");
}
