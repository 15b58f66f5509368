// Every read and write index op, on each workload that it fits.
#include <ATen/ATen.h>
#include <atguard/atguard.h>

#include <random>

#include "bench/allocation.h"
#include "bench/rotation.h"
#include "bench/suites.h"

namespace atguard::bench {
namespace {

using at::Tensor;
using at::indexing::Slice;

enum class Form : uint8_t {
  /// `count` slices of a table [outer, size, inner].
  Slices,
  /// `count` elements of each row of a table [outer, size].
  Elements,
  /// `count` cells of a grid [outer, size, size, inner].
  Cells,
};

struct Workload {
  const char* name;
  Form form;
  at::ScalarType dtype;
  int64_t outer, size, inner, count;
  at::ScalarType index_type = at::kLong;
  bool skewed = false;
};

// clang-format off
constexpr Workload kWorkloads[] = {
    {"decode step",       Form::Slices,   at::kFloat,    1,    32'000,    768,  8},
    {"small batch",       Form::Slices,   at::kFloat,    1,    1'000,     32,   256},
    {"language model",    Form::Slices,   at::kBFloat16, 1,    32'000,    1024, 32'768, at::kLong, true},
    {"token routing",     Form::Slices,   at::kFloat,    1,    4'096,     4096, 4'096},
    {"recommender",       Form::Slices,   at::kFloat,    1,    2'000'000, 16,   200'000, at::kInt, true},
    {"graph messages",    Form::Slices,   at::kFloat,    1,    20'000,    64,   100'000},
    {"point cloud",       Form::Slices,   at::kFloat,    1,    100'000,   3,    300'000},
    {"quantized rows",    Form::Slices,   at::kByte,     1,    100'000,   37,   100'000, at::kInt},
    {"label map",         Form::Slices,   at::kLong,     1,    50'000,    1,    500'000},
    {"byte table",        Form::Slices,   at::kByte,     1,    256,       1,    1'000'000},
    {"attention cache",   Form::Slices,   at::kHalf,     32,   1'024,     64,   256},
    {"feature columns",   Form::Slices,   at::kDouble,   2048, 256,       1,    64},
    {"hundred million",   Form::Slices,   at::kByte,     1,    65'536,    1,    100'000'000, at::kInt},
    {"few labels",        Form::Elements, at::kFloat,    8,    10,        1,    1},
    {"label gather",      Form::Elements, at::kFloat,    4096, 1'000,     1,    1},
    {"top-k",             Form::Elements, at::kHalf,     512,  8'000,     1,    50},
    {"row permutation",   Form::Elements, at::kFloat,    256,  2'048,     1,    2'048},
    {"few boxes",         Form::Cells,    at::kFloat,    8,    13,        1,    24},
    {"detector targets",  Form::Cells,    at::kFloat,    48,   52,        85,   4'000},
    {"pixel lookup",      Form::Cells,    at::kShort,    16,   256,       1,    200'000},
};
// clang-format on

template <class T, class I = T>
struct Operands {
  T table;
  I index;
  /// `index`, expanded to the shape of `source`.
  T spread;
  T second;
  T third;
  T source;
  int64_t dim;

  template <class To, class ToIndex = To>
  Operands<To, ToIndex> as(const ToIndex& new_index) const {
    return {To{table}, new_index, To{spread}, To{second}, To{third}, To{source}, dim};
  }
};

using Plain = Operands<Tensor>;

Plain make_operands(const Workload& work, at::ScalarType index_type, c10::Device device) {
  const auto draw = [&](int64_t size, at::IntArrayRef shape) {
    const auto options = at::device(device).dtype(index_type);
    if (!work.skewed) return at::randint(size, shape, options);
    // Zipf's law, roughly: each power of ten gets the same share.
    return at::pow(static_cast<double>(size), at::rand(shape, device)).sub(1).to(index_type);
  };
  const auto values = [&](at::IntArrayRef shape) {
    return at::ones(shape, at::device(device).dtype(work.dtype));
  };
  if (work.form == Form::Elements) {
    const Tensor index = draw(work.size, {work.outer, work.count});
    return {values({work.outer, work.size}), index, index, {}, {}, values(index.sizes()), 1};
  }
  if (work.form == Form::Cells) {
    return {values({work.outer, work.size, work.size, work.inner}),
            draw(work.outer, {work.count}),
            {},
            draw(work.size, {work.count}),
            draw(work.size, {work.count}),
            values({work.count, work.inner}),
            0};
  }
  const Tensor index = draw(work.size, {work.count});
  const auto trim = [&](const Tensor& tensor) {
    return tensor.squeeze(work.inner == 1 ? std::vector<int64_t>{0, 2} : std::vector<int64_t>{0});
  };
  const Tensor source = values({work.outer, work.count, work.inner});
  return {trim(values({work.outer, work.size, work.inner})),
          index,
          trim(index.view({1, -1, 1}).expand_as(source)),
          {},
          {},
          trim(source),
          work.outer == 1 ? 0 : 1};
}

template <class D>
struct IndexOp {
  const char* name;
  bool (*fits)(const Workload&);
  bool takes_int32;
  void (*raw)(Plain&);
  void (*drop_in)(Plain&);
  void (*typed)(Operands<TensorOn<D>>&);
  void (*validated)(Operands<Tensor, Indices>&);
};

bool slices(const Workload& work) { return work.form == Form::Slices && work.count < 50'000'000; }
bool any_slices(const Workload& work) { return work.form == Form::Slices; }
bool rows(const Workload& work) { return slices(work) && work.outer == 1; }
bool columns(const Workload& work) { return slices(work) && work.outer > 1; }
bool lookups(const Workload& work) { return rows(work) && work.inner > 1; }
bool flat(const Workload& work) { return rows(work) && work.inner == 1; }
bool elements(const Workload& work) { return work.form == Form::Elements; }
bool spreads(const Workload& work) { return slices(work) || elements(work); }
bool cells(const Workload& work) { return work.form == Form::Cells; }

#define CALLS(stock, name, ...)                                                   \
  [](Plain& o) { stock; }, [](Plain& o) { atguard::name(o.table, __VA_ARGS__); }, \
      [](Operands<TensorOn<D>>& o) { atguard::name(o.table, __VA_ARGS__); },      \
      [](Operands<Tensor, Indices>& o) { atguard::name(o.table, __VA_ARGS__); }
#define FUNCTION(name, ...) CALLS(at::name(o.table, __VA_ARGS__), name, __VA_ARGS__)
#define METHOD(name, ...) CALLS(o.table.name(__VA_ARGS__), name, __VA_ARGS__)

template <class D>
std::vector<IndexOp<D>> index_ops() {
  return {
      {"index", rows, true, FUNCTION(index, {o.index})},
      {"index", columns, true, METHOD(index, {Slice(), o.index})},
      {"index", cells, true, FUNCTION(index, {o.index, o.second, o.third})},
      {"index_select", any_slices, true, FUNCTION(index_select, o.dim, o.index)},
      {"embedding", lookups, true, FUNCTION(embedding, o.index)},
      {"gather", spreads, false, FUNCTION(gather, o.dim, o.spread)},
      {"take", flat, false, FUNCTION(take, o.index)},
      {"take_along_dim", elements, false, FUNCTION(take_along_dim, o.index, o.dim)},
      {"index_put_", rows, true, FUNCTION(index_put_, {o.index}, o.source)},
      {"index_put_", columns, true, METHOD(index_put_, {Slice(), o.index}, o.source)},
      {"index_put_", cells, true, FUNCTION(index_put_, {o.index, o.second, o.third}, o.source)},
      {"index_put_ accumulating", rows, true, FUNCTION(index_put_, {o.index}, o.source, true)},
      {"index_put_ accumulating", cells, true,
       FUNCTION(index_put_, {o.index, o.second, o.third}, o.source, true)},
      {"scatter_", spreads, false, METHOD(scatter_, o.dim, o.spread, o.source)},
      {"scatter_add_", spreads, false, METHOD(scatter_add_, o.dim, o.spread, o.source)},
      {"index_add_", slices, true, METHOD(index_add_, o.dim, o.index, o.source)},
      {"index_copy_", slices, false, METHOD(index_copy_, o.dim, o.index, o.source)},
      {"index_fill_", slices, false, METHOD(index_fill_, o.dim, o.index, 1)},
      {"put_", flat, false, METHOD(put_, o.index, o.source)},
  };
}

/// What people write by hand.
void check_by_hand(const Tensor& index, int64_t size) {
  if (!index.defined()) return;
  const auto [low, high] = at::aminmax(index);
  TORCH_CHECK(low.item<int64_t>() >= 0 && high.item<int64_t>() < size);
}

size_t bytes_touched(const Plain& plain, const Workload& work) {
  constexpr size_t kCacheLine = 64;
  const size_t row = std::max<size_t>(work.inner * c10::elementSize(work.dtype), kCacheLine);
  const size_t picked = plain.source.numel() / work.inner * row;
  return plain.index.nbytes() + plain.source.nbytes() + std::min(plain.table.nbytes(), picked);
}

template <class D>
Race make_race(const IndexOp<D>& op, const Workload& work, c10::Device device) {
  struct Copy {
    Plain plain;
    Operands<TensorOn<D>> typed;
    Operands<Tensor, Indices> validated;
  };
  const auto make = [&] {
    const Plain plain = make_operands(work, op.takes_int32 ? work.index_type : at::kLong, device);
    return Copy{plain, plain.as<TensorOn<D>>(TensorOn<D>{plain.index}),
                plain.as<Tensor>(Indices{plain.index, plain.table.size(plain.dim)})};
  };
  const auto next =
      rotate(device, make, [&](const Copy& copy) { return bytes_touched(copy.plain, work); });
  const auto by_hand = [=] {
    Plain& plain = next().plain;
    check_by_hand(plain.index, plain.table.size(plain.dim));
    check_by_hand(plain.second, work.size);
    check_by_hand(plain.third, work.size);
    op.raw(plain);
  };
  Race race = under_guards([=] { op.raw(next().plain); });
  race.contenders.insert(race.contenders.end(), {{"drop_in", [=] { op.drop_in(next().plain); }},
                                                 {"typed", [=] { op.typed(next().typed); }},
                                                 {"aminmax", by_hand}});
  if (op.fits != spreads && op.fits != cells) {
    race.contenders.push_back({"indices", [=] { op.validated(next().validated); }});
  }
  const Plain& sample = next().plain;
  const bool reads = std::string_view{op.name}.find("put") == std::string_view::npos &&
                     !std::string_view{op.name}.ends_with('_');
  if (device.is_cpu()) {
    race.contenders.push_back(memory_limit(device, bytes_touched(sample, work), reads));
  }
  // malloc recycles anything smaller, along with the advice that it was given.
  constexpr size_t kAlwaysMapped = 32 << 20;
  if (device.is_cpu() && reads && sample.source.nbytes() > kAlwaysMapped) {
    race.contenders.push_back({"small_pages", race.contenders.front().run, stock_allocation});
  }
  race.facts = {{"bytes", sample.source.nbytes()},
                {"row_bytes", work.inner * c10::elementSize(work.dtype)}};
  return race;
}

template <class D>
void add_on(c10::Device device, int threads, uint64_t seed) {
  std::mt19937_64 engine{seed};
  const auto vary = [&](int64_t& length) {
    if (length < 16) return;
    length = scaled(std::llround(static_cast<double>(length) *
                                 std::exp2(std::uniform_real_distribution{-0.6, 0.6}(engine))));
  };
  for (Workload work : kWorkloads) {
    for (int64_t* length : {&work.outer, &work.size, &work.count}) vary(*length);
    for (const IndexOp<D>& op : index_ops<D>()) {
      if (!op.fits(work)) continue;
      add_race("index", c10::str(op.name, '/', work.name), device, threads,
               [=] { return make_race(op, work, device); });
    }
  }
}

}  // namespace

void add_index_ops(c10::Device device, int threads, uint64_t seed) {
  device.is_cpu() ? add_on<Cpu>(device, threads, seed) : add_on<Cuda>(device, threads, seed);
}

}  // namespace atguard::bench
