// The own CPU kernels against stock ATen, bit for bit: NaNs, signed zeros and rounding included.
#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include "tests/support/dice.h"
#include "tests/support/fixture.h"

namespace atguard::test {
namespace {

testing::AssertionResult same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.sizes() != b.sizes() || a.strides() != b.strides()) {
    return testing::AssertionFailure() << a.dtype() << a.sizes() << a.strides() << " is not "
                                       << b.dtype() << b.sizes() << b.strides();
  }
  const auto bytes = [](const Tensor& tensor) {
    return tensor.clone(at::MemoryFormat::Contiguous)
        .view({-1, 1})
        .view(at::kByte)
        .view({-1, tensor.element_size()});
  };
  const Tensor differing = bytes(a).ne(bytes(b)).any(1).nonzero();
  if (differing.numel() == 0) return testing::AssertionSuccess();
  const auto first = differing[0].item<int64_t>();
  return testing::AssertionFailure()
         << differing.numel() << " elements differ. Element " << first << " has the bytes\n"
         << bytes(a)[first].unsqueeze(0) << "\nand not\n"
         << bytes(b)[first].unsqueeze(0);
}

/// The operands of one call of any op along a dimension.
struct Slices {
  Tensor table;
  int64_t dim;
  Tensor index;
  /// With the shape of `source`: `index` expanded, or an index for each element.
  Tensor spread;
  Tensor source;
  const char* reduce;
  bool include_self;
  int64_t padding;

  c10::List<std::optional<Tensor>> subscripts() const {
    c10::List<std::optional<Tensor>> list;
    list.resize(dim);
    list.push_back(index);
    return list;
  }
};

/// Numbers whose sums round, and perhaps zeros of both signs, and perhaps `special` ones.
Tensor awkward_values(Dice& dice, const Shape& shape, at::ScalarType dtype, const Tensor& special) {
  if (!at::isFloatingType(dtype)) return at::randint(100, shape, at::kLong).sub(30).to(dtype);
  Tensor values = (at::randn(shape) * dice.pick({1.0, 1.0, 1e-6, 300.0})).to(dtype);
  if (dice.one_in(3)) values = values * at::rand(shape).lt(0.3);
  if (special.numel() == 0 || dice.one_in(3)) return values;
  const Tensor planted = special.take(at::randint(special.numel(), shape, at::kLong));
  return at::where(at::rand(shape).lt(dice.pick({0.01, 0.2})), planted, values);
}

/// Infinities, or one kind of NaN. Which of two different NaNs a sum keeps is up to the compiler.
Tensor special_values(Dice& dice, at::ScalarType dtype) {
  if (!at::isFloatingType(dtype) || dice.one_in(2)) return at::empty({0});
  if (dice.one_in(3)) return at::tensor({INFINITY, -INFINITY}).to(dtype);
  const auto bytes = static_cast<int64_t>(c10::elementSize(dtype));
  const Tensor nan = at::full({1}, NAN, dtype);
  nan.view(at::kByte)[0].bitwise_or_(dice.below(8));
  nan.view(at::kByte)[bytes - 1].bitwise_or_(dice.pick({0, 0x80}));
  return nan;
}

/// `scale` lengthens the table and the index.
Slices draw_slices(Dice& dice, int64_t scale) {
  const auto dtype =
      dice.pick({at::kFloat, at::kFloat, at::kBFloat16, at::kBFloat16, at::kHalf, at::kHalf,
                 at::kDouble, at::kLong, at::kInt, at::kShort, at::kChar, at::kByte});
  Shape shape(1 + dice.below(4));
  for (int64_t& length : shape) length = 1 + dice.below(4);
  shape[dice.one_in(2) ? shape.size() - 1 : dice.below(std::ssize(shape))] =
      dice.pick<int64_t>({3, 16, 32, 37, 64, 130});
  const int64_t dim = dice.one_in(2) ? 0 : dice.below(std::ssize(shape));
  shape[dim] = dice.pick<int64_t>({1, 2, 9, 40, 300}) * dice.pick({int64_t{1}, scale});
  Shape picks = shape;
  picks[dim] = dice.pick<int64_t>({1, 3, 20, 100, 700}) * scale;

  const bool plain = dice.one_in(2);
  const auto laid_out = [&](const Tensor& tensor) {
    return plain ? tensor : dice.scrambled(tensor, at::kCPU);
  };
  const Tensor special = special_values(dice, dtype);
  const auto index_type = dice.one_in(5) ? at::kInt : at::kLong;
  const Tensor index = laid_out(at::randint(shape[dim], {picks[dim]}, index_type));
  Shape along(shape.size(), 1);
  along[dim] = picks[dim];
  Shape stored = picks;
  if (!plain && dice.one_in(3)) stored[dice.below(std::ssize(stored))] = 1;
  return {laid_out(awkward_values(dice, shape, dtype, special)),
          dim,
          index,
          dice.one_in(3) ? laid_out(at::randint(shape[dim], picks, index_type))
                         : index.view(along).expand(picks),
          laid_out(awkward_values(dice, stored, dtype, special)).expand(picks),
          dice.pick({"sum", "prod", "mean", "amax", "amin"}),
          dice.one_in(2),
          dice.pick<int64_t>({-1, 0, shape[dim] - 1})};
}

Tensor index_add_into(Tensor out, const Slices& s) {
  return at::index_add_out(out, s.table, s.dim, s.index, s.source);
}

struct SliceOp {
  const char* name;
  Tensor (*run)(const Slices&);
};

#define SLICE_OP(...) {#__VA_ARGS__, [](const Slices& s) -> Tensor { return __VA_ARGS__; }}

const SliceOp kSliceOps[] = {
    SLICE_OP(s.table.index(s.subscripts())),
    SLICE_OP(s.table.index_select(s.dim, s.index)),
    // LibTorch 2.11 gathers the wrong rows for an expanded int32 index.
    SLICE_OP(
        s.table.gather(s.dim, s.spread.dtype() == at::kLong ? s.spread : s.spread.contiguous())),
    SLICE_OP(s.table.take_along_dim(s.spread, s.dim)),
    SLICE_OP(s.table.index_put(s.subscripts(), s.source)),
    SLICE_OP(s.table.index_put_(s.subscripts(), s.source, true)),
    SLICE_OP(s.table.index_copy_(s.dim, s.index, s.source)),
    SLICE_OP(s.table.index_fill(s.dim, s.index, 7)),
    SLICE_OP(s.table.scatter_(s.dim, s.spread, s.source)),
    SLICE_OP(s.table.scatter(s.dim, s.spread, 7)),
    SLICE_OP(s.table.scatter_add(s.dim, s.spread, s.source)),
    SLICE_OP(s.table.scatter_add_(s.dim, s.spread, s.source)),
    SLICE_OP(s.table.index_add_(s.dim, s.index, s.source)),
    SLICE_OP(index_add_into(at::empty_like(s.table), s)),
    SLICE_OP(s.table.scatter_reduce(s.dim, s.spread, s.source, s.reduce, s.include_self)),
    SLICE_OP(s.table.scatter_reduce_(s.dim, s.spread, s.source, s.reduce, s.include_self)),
    SLICE_OP(s.table.index_reduce(s.dim, s.index, s.source, s.reduce, s.include_self)),
    SLICE_OP(s.table.index_reduce_(s.dim, s.index, s.source, s.reduce, s.include_self)),
    SLICE_OP(at::embedding_dense_backward(s.source, s.spread.select(-1, 0), s.table.size(s.dim),
                                          s.padding, false)),
};

#undef SLICE_OP

/// The tensor's whole storage, gaps included.
Tensor memory_of(const Tensor& tensor) {
  return at::empty({0}, tensor.options()).set_(tensor.storage());
}

/// Calls test(op, operands, stock's result, stock's table) on calls that ATen accepts.
void for_each_call(
    int rounds, int64_t scale,
    const std::function<void(const SliceOp&, const Slices&, const Tensor&, const Tensor&)>& test) {
  const auto restore =
      c10::make_scope_exit([threads = at::get_num_threads()] { at::set_num_threads(threads); });
  for (int seed = 0; seed < rounds * std::ssize(kSliceOps) && !testing::Test::HasFailure();
       ++seed) {
    // On several threads, ATen's own writes to one place race.
    at::set_num_threads(1);
    Dice dice{static_cast<uint64_t>(seed)};
    const SliceOp& op = kSliceOps[seed % std::ssize(kSliceOps)];
    const Slices slices = draw_slices(dice, scale);
    SCOPED_TRACE(c10::str("seed ", seed, ": ", op.name, " with ", slices.reduce, ", ",
                          slices.include_self, " on ", slices.table.dtype(), slices.table.sizes(),
                          slices.table.strides(), " along ", slices.dim, " from ",
                          slices.source.sizes(), slices.source.strides(), " at ",
                          slices.spread.dtype(), slices.spread.strides()));
    Slices copy = slices;
    copy.table = replica(slices.table);
    Tensor stock;
    try {
      stock = op.run(copy);
    } catch (const c10::Error&) {
      const Guard guard;
      EXPECT_THROW(op.run(slices), c10::Error);
      continue;
    }
    test(op, slices, stock, copy.table);
  }
}

void expect_stocks_bits(const SliceOp& op, const Slices& slices, const Tensor& stock,
                        const Tensor& stock_table) {
  const Guard guard;
  EXPECT_TRUE(same_bits(op.run(slices), stock));
  EXPECT_TRUE(same_bits(memory_of(slices.table), memory_of(stock_table)));
}

TEST(Bits, EveryOpGivesStocks) { for_each_call(150, 1, expect_stocks_bits); }

TEST(Bits, ThreadsAndLongIndicesChangeNone) {
  for_each_call(
      8, 23,
      [](const SliceOp& op, const Slices& slices, const Tensor& stock, const Tensor& stock_table) {
        // Where ATen is asked about a NaN, its bits depend on how the threads share a tensor out.
        if (stock.isnan().any().item<bool>()) return;
        at::set_num_threads(3);
        expect_stocks_bits(op, slices, stock, stock_table);
      });
}

TEST(Bits, ARejectedCallChangesNone) {
  for_each_call(40, 1, [](const SliceOp& op, const Slices& slices, const Tensor&, const Tensor&) {
    const Tensor before = memory_of(slices.table).clone();
    slices.index[-1] = slices.table.size(slices.dim);
    Tensor last = slices.spread.select(-1, 0);
    while (last.dim() > 0) last = last[-1];
    last.fill_(slices.table.size(slices.dim));
    const Guard guard;
    EXPECT_THROW(op.run(slices), IndexError);
    EXPECT_TRUE(same_bits(memory_of(slices.table), before));
  });
}

TEST(Bits, ANanNumberIsScatteredAsStockDoes) {
  for (const auto dtype : {at::kBFloat16, at::kHalf, at::kFloat}) {
    const Tensor table = at::zeros({2, 40}, dtype);
    const Tensor index = at::tensor({int64_t{0}, int64_t{39}}).view({2, 1});
    EXPECT_TRUE(same_bits(atguard::scatter(table, 1, index, NAN), table.scatter(1, index, NAN)));
  }
}

TEST(Bits, EverySixteenBitNumberIsAddedAndRoundedAsStockDoes) {
  for (const auto dtype : {at::kBFloat16, at::kHalf}) {
    // A NaN would hand the call to ATen.
    const Tensor all = at::arange(INT16_MIN, INT16_MAX + 1, at::kShort).view(dtype);
    const Tensor finite = all.masked_select(all.isfinite());
    const Tensor index = at::arange(finite.numel());
    for (const int64_t shift : {0, 1, 129, 1025, 11'111, 32'000}) {
      const Tensor terms = finite.roll(shift);
      EXPECT_TRUE(same_bits(atguard::index_add(finite, 0, index, terms),
                            finite.index_add(0, index, terms)));
      const Tensor rows = finite.view({-1, 32});
      const Tensor each = at::arange(rows.size(0));
      EXPECT_TRUE(same_bits(atguard::index_add(rows, 0, each, terms.view_as(rows)),
                            rows.index_add(0, each, terms.view_as(rows))));
    }
  }
}

TEST(Bits, PaddingMayLieBeyondTheTable) {
  const Tensor indices = at::tensor({int64_t{1}, int64_t{7}, int64_t{1}});
  const Tensor grad = at::randn({3, 5});
  const Tensor stock = at::embedding_dense_backward(grad, indices, 2, 7, false);
  const Guard guard;
  EXPECT_TRUE(same_bits(at::embedding_dense_backward(grad, indices, 2, 7, false), stock));
  EXPECT_EQ(
      caught<IndexError>([&] { at::embedding_dense_backward(grad, indices, 2, 6, false); }).value(),
      7);
}

}  // namespace
}  // namespace atguard::test
