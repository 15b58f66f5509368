// Python picks an exception's type by rethrowing it at a row of C++ handlers, c10::IndexError
// first. No class can be a c10::IndexError to a program and a plain c10::Error to that row, and
// who will catch an error is unknown when it is thrown. So the error is thrown under a type_info
// that answers each handler itself, as libstdc++ throws ios_base::failure for its two ABIs.
#include "src/diagnosis/stock_type.h"

#include <cxxabi.h>
#include <execinfo.h>

#include <array>

#include "src/support/libraries.h"

namespace atguard {
namespace {

std::shared_ptr<c10::Error> make_error(StockType type, const std::string& message) {
  switch (type) {
    case StockType::Index:
      return std::make_shared<c10::IndexError>(message);
    case StockType::Value:
      return std::make_shared<c10::ValueError>(message);
    case StockType::Type:
      return std::make_shared<c10::TypeError>(message);
    case StockType::NotImplemented:
      return std::make_shared<c10::NotImplementedError>(message);
    case StockType::Runtime:
      break;
  }
  return std::make_shared<c10::Error>(message);
}

/// While a handler is sought: whether it was PyTorch's Python binding that rethrew the error.
bool python_is_asking() {
  std::array<void*, 16> frames{};
  const int count = ::backtrace(frames.data(), frames.size());
  bool in_runtime = false;
  for (int i = 0; i < count; ++i) {
    // A call that never returns may be the last instruction of its function.
    const std::string_view library = library_of(static_cast<char*>(frames[i]) - 1);
    if (library.starts_with("libstdc++") || library.starts_with("libgcc_s")) {
      in_runtime = true;
    } else if (in_runtime) {
      return library.starts_with("libtorch_python");
    }
  }
  return false;
}

template <class E>
struct Thrown {
  /// First, since a handler of E itself takes the address of the whole.
  E error;
  std::shared_ptr<c10::Error> stock;
};

template <class E>
class ThrownType final : public std::type_info {
 public:
  ThrownType() : std::type_info(typeid(E).name()) {}

  // NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime calls it by this name.
  bool __do_upcast(const abi::__class_type_info* handler, void** object) const override {
    auto& thrown = *static_cast<Thrown<E>*>(*object);
    c10::Error& stock = *thrown.stock;
    void* as_ours = &thrown.error;
    void* as_stock = &stock;
    const bool takes_stock = typeid(stock).__do_upcast(handler, &as_stock);
    const bool takes_ours =
        typeid(E).__do_upcast(handler, &as_ours) && (takes_stock || !python_is_asking());
    if (takes_ours || takes_stock) *object = takes_ours ? as_ours : as_stock;
    return takes_ours || takes_stock;
  }
};

}  // namespace

template <class E>
void throw_in_place_of(StockType stock, const E& error) {
  // Never destroyed: other threads may throw while the process exits.
  static auto* const type = new ThrownType<E>;
  Thrown<E> thrown{error, make_error(stock, error.msg())};
  void* const object = abi::__cxa_allocate_exception(sizeof(thrown));
  new (object) Thrown<E>{std::move(thrown)};
  abi::__cxa_throw(object, type, [](void* done) { static_cast<Thrown<E>*>(done)->~Thrown(); });
}

template void throw_in_place_of(StockType, const IndexError&);
template void throw_in_place_of(StockType, const ValueError&);
template void throw_in_place_of(StockType, const DeviceError&);

StockType type_of_caught_error() {
  try {
    throw;
  } catch (const c10::IndexError&) {
    return StockType::Index;
  } catch (const c10::ValueError&) {
    return StockType::Value;
  } catch (const c10::TypeError&) {
    return StockType::Type;
  } catch (const c10::NotImplementedError&) {
    return StockType::NotImplemented;
  } catch (const c10::Error&) {
    return StockType::Runtime;
  }
}

}  // namespace atguard
