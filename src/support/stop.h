// Faults found while a library loads, where no C++ exception can be thrown. This needs no
// libstdc++.
#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace atguard {

/// Ends the process.
[[noreturn]] inline void stop(std::string_view reason) {
  std::fprintf(stderr, "atguard: %.*s\n", static_cast<int>(reason.size()), reason.data());
  std::_Exit(EXIT_FAILURE);
}

/// A function or variable of the Python interpreter, or null if the process has none.
template <class T>
T* python_symbol(const char* name) {
  return reinterpret_cast<T*>(dlsym(RTLD_DEFAULT, name));
}

/// A pending call of Python's. Takes a message from malloc.
inline int raise_in_python(void* message) {
  const auto imported = [](const char* name) {
    return python_symbol<void*(void*, const char*)>("PyDict_GetItemString")(
               python_symbol<void*()>("PyImport_GetModuleDict")(), name) != nullptr;
  };
  // While torch._C starts up it runs Python code, whose errors it would swallow or die of.
  if (imported("torch") && !imported("torch._C") &&
      python_symbol<int(int (*)(void*), void*)>("Py_AddPendingCall")(raise_in_python, message) ==
          0) {
    return 0;
  }
  python_symbol<void*(void*, const char*, ...)>("PyErr_Format")(
      *python_symbol<void*>("PyExc_RuntimeError"), "atguard: %s", message);
  std::free(message);
  return -1;
}

/// In Python, makes the statement that loads the library raise. Ends any other process.
inline void stop_or_raise(const char* reason) {
  const auto running = python_symbol<int()>("Py_IsInitialized");
  if (running == nullptr || running() == 0 ||
      python_symbol<int(int (*)(void*), void*)>("Py_AddPendingCall")(raise_in_python,
                                                                     strdup(reason)) != 0) {
    stop(reason);
  }
}

}  // namespace atguard
