// The kernels that combine a row with the table's, and round after every term.
#include <cmath>

#include "src/cpu/element_row.h"
#include "src/cpu/floats.h"

namespace atguard::cpu {
namespace {

template <class T, Action kWhat, class Operation>
struct Compute {
  using Table = T;
  using Dense = T;
  static constexpr Action kAction = kWhat;
  static constexpr bool kPaced = kIsNarrow<T>;

  template <Pace kPace>
  Doubt apply(T& kept, T term) const {
    const auto result =
        static_cast<Wide<T>>(Operation{}(widened<kPace>(kept), widened<kPace>(term)));
    kept = narrowed<T, kPace>(result);
    return Doubt{kIsNarrow<T> && is_nan(result)};
  }
};

template <class T>
using Sum = Compute<T, Action::Add, std::plus<>>;
template <class T>
using Product = Compute<T, Action::Reduce, std::multiplies<>>;

/// Keeps the value that `Beats` the other. A NaN beats everything.
template <class T, class Beats>
struct Select {
  using Table = T;
  using Dense = T;
  static constexpr Action kAction = Action::Reduce;
  static constexpr bool kPaced = !std::is_integral_v<T>;
  using Bits = std::conditional_t<sizeof(T) == 2, int16_t,
                                  std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;
  bool later_wins;

  template <Pace kPace>
  Doubt apply(T& kept, T term) const {
    if constexpr (!kPaced) {
      kept = Beats{}(term, kept) ? term : kept;
      return 0;
    } else if constexpr (kPace == Pace::Singly) {
      const auto old_bits = std::bit_cast<Bits>(kept);
      const auto new_bits = std::bit_cast<Bits>(term);
      const bool opposite = (old_bits ^ new_bits) == std::numeric_limits<Bits>::min();
      if (opposite || either_is_nan(kept, term)) [[unlikely]] {
        return apply<Pace::InVectors>(kept, term);
      }
      if constexpr (kIsNarrow<T>) {
        kept = std::bit_cast<T>(
            choose(Beats{}(ordered(new_bits), ordered(old_bits)), new_bits, old_bits));
      } else {
        kept = Beats{}(term, kept) ? term : kept;
      }
      return 0;
    } else {
      // All in integers of T's width, with masks for truths.
      const auto old_bits = std::bit_cast<Bits>(kept);
      const auto new_bits = std::bit_cast<Bits>(term);
      const Bits a = ordered(old_bits);
      const Bits b = ordered(new_bits);
      const Bits old_nan = mask(magnitude(old_bits) > infinity());
      const Bits new_nan = mask(magnitude(new_bits) > infinity());
      const Bits tie = mask(a == b) & mask(old_bits != new_bits);
      const Bits settled = tie & mask(later_wins);
      const Bits wins = new_nan | (~old_nan & (mask(Beats{}(b, a)) | settled));
      kept = std::bit_cast<T>(static_cast<Bits>(old_bits ^ ((old_bits ^ new_bits) & wins)));
      return static_cast<Doubt>(old_nan | new_nan | (tie ^ settled));
    }
  }

  static Bits mask(bool truth) { return truth ? -1 : 0; }
  static Bits magnitude(Bits bits) { return bits & std::numeric_limits<Bits>::max(); }
  /// An integer that compares as the number does.
  static Bits ordered(Bits bits) {
    const Bits sign = bits >> std::numeric_limits<Bits>::digits;
    return (magnitude(bits) ^ sign) - sign;
  }
  static bool either_is_nan(T a, T b) {
    if constexpr (kIsNarrow<T>) {
      return std::max(magnitude(std::bit_cast<Bits>(a)), magnitude(std::bit_cast<Bits>(b))) >
             infinity();
    } else {
      return std::isunordered(a, b);
    }
  }
  static constexpr Bits infinity() {
    if constexpr (kIsNarrow<T>) {
      return kInfinityBits<T>;
    } else {
      return std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
    }
  }
};

/// Calls visit(T{}) with the type of the elements.
template <class Visit>
bool with_type(at::ScalarType dtype, const Visit& visit) {
  switch (dtype) {
    case at::kFloat:
      return visit(float{});
    case at::kDouble:
      return visit(double{});
    case at::kHalf:
      return visit(Float16{});
    case at::kBFloat16:
      return visit(BFloat16{});
    case at::kLong:
      return visit(int64_t{});
    case at::kInt:
      return visit(int32_t{});
    case at::kShort:
      return visit(int16_t{});
    case at::kChar:
      return visit(int8_t{});
    default:
      return visit(uint8_t{});
  }
}

/// Unsigned sums wrap, with the same bits as ATen's signed ones.
template <class T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

}  // namespace

bool with_arithmetic_kernel(const Plan& plan, UseKernel use) {
  const auto with = [&](const auto& each) { return with_element_kernel(each, plan, use); };
  if (plan.action == Action::Add) {
    // Points and colours are too short for a loop.
    if (plan.dtype == at::kFloat && plan.row_bytes == 3 * plan.element_bytes) {
      return use(KernelOf{ElementRow<Sum<float>, 3>{{}, 3}});
    }
    return with_type(plan.dtype, [&]<class T>(T) { return with(Sum<Wrapping<T>>{}); });
  }
  if (plan.reduction == Reduction::Product) {
    if (plan.dtype == at::kFloat) return with(Product<float>{});
    if (plan.dtype == at::kDouble) return with(Product<double>{});
    return plan.element_bytes == 8 ? with(Product<uint64_t>{}) : with(Product<uint32_t>{});
  }
  return with_type(plan.dtype, [&]<class T>(T) {
    return plan.reduction == Reduction::Maximum ? with(Select<T, std::greater<>>{plan.later_wins})
                                                : with(Select<T, std::less<>>{plan.later_wins});
  });
}

}  // namespace atguard::cpu
