// Loads a library after LibTorch has looked for CUDA, and prints what atguard then finds.
#include <atguard/devices.h>
#include <dlfcn.h>

#include <iostream>

int main(int argc, char** argv) {
  std::cout << atguard::cuda_status().description << '\n';
  return argc > 1 && dlopen(argv[1], RTLD_NOW) == nullptr ? 1 : 0;
}
