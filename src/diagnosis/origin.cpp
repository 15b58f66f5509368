#include "src/diagnosis/origin.h"

#include <backtrace.h>
#include <c10/util/Type.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <unordered_map>

#include "src/guard/settings.h"
#include "src/support/libraries.h"
#include "src/support/process_wide.h"

namespace atguard {
namespace {

using Words = std::initializer_list<std::string_view>;

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool starts_with_any(std::string_view text, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

/// Drops the return type from "void ns::f(int)", as compilers name a function.
std::string_view without_return_type(std::string_view function) {
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < function.size() && (depth > 0 || function[i] != '('); ++i) {
    depth += static_cast<int>(function[i] == '<') - static_cast<int>(function[i] == '>');
    if (depth == 0 && function[i] == ' ') start = i + 1;
  }
  return function.substr(start);
}

/// Library code that was compiled into the user's program from headers.
bool is_library_function(std::string_view function, std::string_view path) {
  if (path.empty()) {
    return starts_with_any(without_return_type(function),
                           {"at::", "c10::", "torch::", "atguard::", "std::"});
  }
  const Words folders{"/include/ATen/", "/include/c10/", "/include/torch/", "/include/atguard/",
                      "/include/c++/"};
  return std::ranges::any_of(
      folders, [&](auto folder) { return path.find(folder) != std::string_view::npos; });
}

std::string place(std::string_view function, std::string_view path, int64_t line) {
  if (path.empty()) return std::string{function};
  // Line tables have no better name for a lambda.
  if (function == "operator()") return fmt::format("{}:{}", file_name(path), line);
  return fmt::format("{}, {}:{}", function, file_name(path), line);
}

class Symbols {
 public:
  /// Nothing for library code; an empty string where the search should give up.
  const std::optional<std::string>& user_place(void* return_address) {
    const auto [entry, added] = known_.try_emplace(return_address);
    if (added) entry->second = look_up(static_cast<char*>(return_address) - 1);
    return entry->second;
  }

 private:
  struct Search {
    /// The function that the symbol table has at the address.
    const char* symbol = nullptr;
    std::optional<std::string> found;
  };

  static void ignore(void* /*data*/, const char* /*message*/, int /*code*/) {}

  /// Called for each function inlined at one address, innermost first. Without debug
  /// information it is called once, with no path.
  static int on_line(void* data, uintptr_t /*pc*/, const char* path, int line, const char* name) {
    auto& search = *static_cast<Search*>(data);
    // Clang's line tables name only the functions that take part in inlining.
    if (name == nullptr) name = search.symbol;
    if (name == nullptr) return 0;
    if (path == nullptr) path = "";
    const std::string function = c10::demangle(name);
    if (!is_library_function(function, path)) search.found = place(function, path, line);
    return search.found ? 1 : 0;
  }

  static void on_symbol(void* data, uintptr_t /*pc*/, const char* name, uintptr_t /*start*/,
                        uintptr_t /*size*/) {
    static_cast<Search*>(data)->symbol = name;
  }

  std::optional<std::string> look_up(void* address) {
    const std::string_view library = library_of(address);
    // Python's own traceback has the line.
    if (library.starts_with("libtorch_python")) return "";
    if (starts_with_any(library, {"libatguard", "libtorch", "libc10", "libc.", "libgomp",
                                  "libstdc++", "libasan", "libtsan"})) {
      return std::nullopt;
    }
    if (state_ == nullptr) state_ = backtrace_create_state(nullptr, 0, ignore, nullptr);
    Search search;
    const auto pc = reinterpret_cast<uintptr_t>(address);
    backtrace_syminfo(state_, pc, on_symbol, ignore, &search);
    backtrace_pcinfo(state_, pc, on_line, ignore, &search);
    return search.found;
  }

  backtrace_state* state_ = nullptr;
  std::unordered_map<void*, std::optional<std::string>> known_;
};

}  // namespace

Origin Origin::here() {
  if (this_thread.scope != nullptr) return Origin{this_thread.scope->site()};
  Origin origin;
  origin.frames_ = return_addresses();
  if (const auto node = torch::autograd::get_current_node()) origin.node_ = node->name();
  return origin;
}

std::string Origin::describe() const {
  if (site_) {
    return place(without_return_type(site_->function_name()), site_->file_name(), site_->line());
  }
  if (!frames_) return "";
  std::string found;
  const ProcessWide<Symbols> symbols;
  for (void* frame : *frames_) {
    if (const std::optional<std::string>& user = symbols->user_place(frame)) {
      found = *user;
      break;
    }
  }
  if (node_.empty()) return found;
  return fmt::format("{} in backward{}{}", node_, found.empty() ? "" : " from ", found);
}

}  // namespace atguard
