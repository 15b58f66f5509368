// The index ops and their backward passes, on drawn shapes, dtypes and memory layouts.
#include <torch/csrc/autograd/autograd.h>

#include <random>

#include "bench/rotation.h"
#include "bench/suites.h"

namespace atguard::bench {
namespace {

using at::Tensor;
using Shape = std::vector<int64_t>;

enum class Layout : uint8_t { Contiguous, ChannelsLast, Transposed, Strided, Narrowed, Expanded };

const char* name_of(Layout layout) {
  constexpr std::array kNames{"contiguous", "channels-last", "transposed",
                              "strided",    "narrowed",      "expanded"};
  return kNames.at(static_cast<size_t>(layout));
}

/// One call's operands, short of their values.
struct Setup {
  at::ScalarType dtype = at::kFloat;
  Shape shape;
  int64_t dim = 0;
  int64_t count = 0;
  Layout table = Layout::Contiguous;
  /// Of the source, the gradient or `out`.
  Layout dense = Layout::Contiguous;
  bool out = false;
  /// No index comes twice, so no write can be skipped.
  bool distinct = false;
  /// gather and scatter get an index for each element, and not an expanded one.
  bool per_element = false;
};

struct Tensors {
  Tensor table;
  Tensor index;
  Tensor spread;
  Tensor dense;
  int64_t dim;
  c10::List<std::optional<Tensor>> subscripts;
  /// What a backward pass starts from.
  Tensor result{};
};

Tensor laid_out(Shape shape, Layout layout, at::TensorOptions options) {
  const int64_t width = shape.back();
  if (layout == Layout::Transposed) std::ranges::reverse(shape);
  if (layout == Layout::Strided || layout == Layout::Narrowed) shape.back() *= 2;
  if (layout == Layout::Expanded) shape.back() = 1;
  Tensor stored = at::rand(shape, options.device()).mul_(8).to(options.dtype());
  switch (layout) {
    case Layout::ChannelsLast:
      return stored.contiguous(at::MemoryFormat::ChannelsLast);
    case Layout::Transposed:
      return stored.t();
    case Layout::Strided:
      return stored.slice(-1, 0, std::nullopt, 2);
    case Layout::Narrowed:
      return stored.narrow(-1, 0, width);
    default:
      shape.back() = width;
      return stored.expand(shape);
  }
}

Tensors make_tensors(const Setup& setup, c10::Device device) {
  const auto longs = at::device(device).dtype(at::kLong);
  const int64_t size = setup.shape[setup.dim];
  Shape picks = setup.shape;
  Shape along(picks.size(), 1);
  picks[setup.dim] = along[setup.dim] = setup.count;
  const Tensor index = setup.distinct ? at::randperm(size, longs).narrow(0, 0, setup.count)
                                      : at::randint(size, {setup.count}, longs);
  c10::List<std::optional<Tensor>> subscripts;
  subscripts.resize(setup.dim);
  subscripts.push_back(index);
  return {laid_out(setup.shape, setup.table, longs.dtype(setup.dtype)),
          index,
          setup.per_element ? at::randint(size, picks, longs) : index.view(along).expand(picks),
          laid_out(picks, setup.dense, longs.dtype(setup.dtype)),
          setup.dim,
          subscripts};
}

enum class Kind : uint8_t { Read, Write, Average, Backward };

struct LayoutOp {
  std::string_view name;
  Kind kind;
  Tensor (*run)(Tensors&);
  /// The form with `out`, if there is one.
  Tensor (*into)(Tensors&) = nullptr;

  bool spreads() const { return name.starts_with("gather") || name.starts_with("scatter"); }
  bool embeds() const { return name.starts_with("embedding"); }
};

#define CALL(...) [](Tensors& t) -> Tensor { return __VA_ARGS__; }

// clang-format off
const LayoutOp kLayoutOps[] = {
    {"index", Kind::Read, CALL(t.table.index(t.subscripts)), CALL(at::index_out(t.dense, t.table, t.subscripts))},
    {"index_select", Kind::Read, CALL(t.table.index_select(t.dim, t.index)), CALL(at::index_select_out(t.dense, t.table, t.dim, t.index))},
    {"gather", Kind::Read, CALL(t.table.gather(t.dim, t.spread)), CALL(at::gather_out(t.dense, t.table, t.dim, t.spread))},
    {"embedding", Kind::Read, CALL(at::embedding(t.table, t.index))},
    {"index_put_", Kind::Write, CALL(t.table.index_put_(t.subscripts, t.dense))},
    {"index_put_ accumulating", Kind::Write, CALL(t.table.index_put_(t.subscripts, t.dense, true))},
    {"index_copy_", Kind::Write, CALL(t.table.index_copy_(t.dim, t.index, t.dense))},
    {"index_fill_", Kind::Write, CALL(t.table.index_fill_(t.dim, t.index, 1))},
    {"index_add_", Kind::Write, CALL(t.table.index_add_(t.dim, t.index, t.dense))},
    {"scatter_", Kind::Write, CALL(t.table.scatter_(t.dim, t.spread, t.dense))},
    {"scatter_add_", Kind::Write, CALL(t.table.scatter_add_(t.dim, t.spread, t.dense))},
    {"scatter_reduce_ amax", Kind::Write, CALL(t.table.scatter_reduce_(t.dim, t.spread, t.dense, "amax", false))},
    {"scatter_reduce mean", Kind::Average, CALL(t.table.scatter_reduce(t.dim, t.spread, t.dense, "mean", false))},
    {"index_reduce_ amin", Kind::Write, CALL(t.table.index_reduce_(t.dim, t.index, t.dense, "amin"))},
    {"index_reduce mean", Kind::Average, CALL(t.table.index_reduce(t.dim, t.index, t.dense, "mean"))},
    {"index backward", Kind::Backward, CALL(t.table.index(t.subscripts))},
    {"index_select backward", Kind::Backward, CALL(t.table.index_select(t.dim, t.index))},
    {"gather backward", Kind::Backward, CALL(t.table.gather(t.dim, t.spread))},
    {"embedding backward", Kind::Backward, CALL(at::embedding(t.table, t.index))},
    {"embedding backward, padded", Kind::Backward, CALL(at::embedding(t.table, t.index.where(t.index.remainder(4).ne(0), 0), 0))},
};
// clang-format on

#undef CALL

/// The indices, the dense side, and as much of the table as the op picks or makes.
size_t bytes_touched(const LayoutOp& op, const Setup& setup) {
  const int64_t table = c10::multiply_integers(setup.shape);
  const int64_t dense = table / setup.shape[setup.dim] * setup.count;
  const bool makes_table = op.kind == Kind::Average || op.kind == Kind::Backward;
  return (setup.per_element ? dense : setup.count) * sizeof(int64_t) +
         (dense + (makes_table ? table : std::min(table, dense))) * c10::elementSize(setup.dtype);
}

Race make_race(const LayoutOp& op, const Setup& setup, c10::Device device) {
  const size_t touched = bytes_touched(op, setup);
  const auto next = rotate(
      device,
      [&] {
        Tensors tensors = make_tensors(setup, device);
        if (op.kind == Kind::Backward) {
          tensors.table.requires_grad_();
          tensors.result = op.run(tensors);
        }
        return tensors;
      },
      [=](const Tensors& /*set*/) { return touched; });
  const auto run = [=, &op, out = setup.out] {
    Tensors& t = next();
    if (op.kind == Kind::Backward) {
      torch::autograd::grad({t.result}, {t.table}, {t.dense}, /*retain_graph=*/true);
    } else {
      out ? op.into(t) : op.run(t);
    }
  };
  return {{{"raw", run},
           guarded(Mode::Immediate, run),
           memory_limit(device, touched, op.kind != Kind::Write && !setup.out)},
          {{"quick", 1}}};
}

void add_case(const char* group, const LayoutOp& op, Setup setup, c10::Device device, int threads) {
  for (int64_t& length : setup.shape) length = scaled(length);
  setup.count = scaled(setup.count);
  const Layout layout = setup.table == Layout::Contiguous ? setup.dense : setup.table;
  const std::string name =
      c10::str(op.name, '/', setup.out ? "out=" : name_of(layout), '/', setup.dtype, ' ',
               name_of(setup.table), ' ', at::IntArrayRef{setup.shape}, ", ", setup.count,
               setup.distinct ? " distinct" : "", setup.per_element ? " each" : "", " along ",
               setup.dim, ", ", name_of(setup.dense));
  add_race(group, name, device, threads, [=, &op] { return make_race(op, setup, device); });
}

class Draws {
 public:
  explicit Draws(uint64_t seed) : engine_(seed) {}

  /// A call of `op` in which `layout` appears, or with no layout a call with `out`.
  Setup setup(const LayoutOp& op, std::optional<Layout> layout) {
    Setup setup{.dtype = dtype(op), .shape = {}, .out = !layout};
    const int64_t elements = between(1 << 12, 1 << 22);
    const int64_t width = coin() ? between(2, 1024) : int64_t{2} << engine_() % 10;
    const int64_t rows = std::max<int64_t>(elements / width, 8);
    setup.shape = {rows, width};
    if (layout == Layout::ChannelsLast) {
      const int64_t channels = between(3, 256);
      const int64_t side = between(4, 32);
      setup.shape = {std::max<int64_t>(elements / (channels * side * side), 4), channels, side,
                     side};
    }
    setup.dim = !op.embeds() && engine_() % 3 == 0 ? 1 : 0;
    if (setup.dim == 1 && setup.shape.size() == 2) setup.shape = {width, rows};
    const int64_t size = setup.shape[setup.dim];
    setup.count = std::max<int64_t>(size * between(25, 400) / 100, 1);
    setup.per_element = op.spreads() && coin();
    setup.distinct = !setup.per_element && setup.count <= size && coin();

    if (!layout) {
      setup.table = coin() ? Layout::Transposed : Layout::Contiguous;
      setup.dense = coin() ? setup.table : Layout::Contiguous;
    } else if (op.kind == Kind::Backward || (layout == Layout::Expanded && op.kind != Kind::Read)) {
      setup.dense = *layout;
    } else {
      setup.table = *layout;
      if (op.kind != Kind::Read && coin()) setup.dense = *layout;
    }
    return setup;
  }

 private:
  bool coin() { return engine_() % 2 == 0; }

  /// Each power of two gets the same share.
  int64_t between(double low, double high) {
    return std::llround(low * std::pow(high / low, std::uniform_real_distribution{}(engine_)));
  }

  at::ScalarType dtype(const LayoutOp& op) {
    constexpr std::array kTypes{at::kFloat,  at::kFloat, at::kBFloat16, at::kHalf,
                                at::kDouble, at::kLong,  at::kByte};
    const bool floating = op.kind == Kind::Average || op.kind == Kind::Backward;
    return kTypes.at(engine_() % (floating ? 5 : kTypes.size()));
  }

  std::mt19937_64 engine_;
};

/// Layouts that punish a kernel which walks dimensions in their logical order.
void add_hard_cases(c10::Device device, int threads) {
  const auto add = [&](std::string_view name, const Setup& setup) {
    add_case("hard", *std::ranges::find(kLayoutOps, name, &LayoutOp::name), setup, device, threads);
  };
  Setup images{.shape = {16, 32, 28, 28},
               .count = 12,
               .table = Layout::ChannelsLast,
               .dense = Layout::ChannelsLast,
               .distinct = true};
  add("index_put_", images);
  add("index_fill_", images);
  images.out = true;
  add("index_select", images);
  for (const int64_t dim : {0, 1}) {
    Setup matrix{.shape = {256, 4096}, .dim = dim, .table = Layout::Transposed};
    matrix.count = matrix.shape[dim] / 2;
    for (const Layout dense : {Layout::Transposed, Layout::Contiguous}) {
      matrix.dense = dense;
      add("index_copy_", matrix);
      add("index_add_", matrix);
    }
    add("index_fill_", matrix);
    matrix.per_element = true;
    add("gather", matrix);
  }
  Setup rows{.shape = {4096, 256}, .count = 4096, .dense = Layout::Expanded};
  add("index_put_", rows);
  add("embedding backward", rows);
  rows.dense = Layout::Contiguous;
  for (const Layout table : {Layout::Expanded, Layout::Strided}) {
    rows.table = table;
    add("index_select", rows);
  }
}

}  // namespace

void add_layouts(c10::Device device, int threads, uint64_t seed) {
  add_hard_cases(device, threads);
  Draws draws{seed};
  for (const LayoutOp& op : kLayoutOps) {
    for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast, Layout::Transposed,
                                Layout::Strided, Layout::Narrowed, Layout::Expanded}) {
      if (op.embeds() && layout == Layout::ChannelsLast) continue;
      add_case("layout", op, draws.setup(op, layout), device, threads);
    }
    if (op.into != nullptr) add_case("layout", op, draws.setup(op, std::nullopt), device, threads);
  }
}

}  // namespace atguard::bench
