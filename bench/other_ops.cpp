// Each row of the op table that index_ops.cpp leaves out, backward ops included.
#include <set>

#include "bench/suites.h"
#include "tests/support/op_cases.h"

namespace atguard::bench {

void add_other_ops(c10::Device device) {
  std::set<std::string> done{"index",       "index_select",   "embedding",  "gather",
                             "take",        "take_along_dim", "index_put",  "scatter",
                             "scatter_add", "index_add",      "index_copy", "index_fill",
                             "put"};
  for (const test::Overload& op : test::all_overloads()) {
    // A brief run is for the simulated runtime, which has no sparse tensors.
    const bool runs = op.sample->runs && (device.is_cpu() || !op.name().starts_with("quantized")) &&
                      !(brief && op.is_sparse());
    if (!runs || op.has_out() || !done.insert(op.row).second) continue;
    for (const int64_t count : std::array<int64_t, 2>{scaled(256), brief ? 80 : 32'768}) {
      add_race("other", c10::str(op.row, '/', count), device, 1, [=] {
        return under_guards(
            [op, stack = op.bind(op.sample->make(count), device)] { op.call(stack); });
      });
    }
  }
}

}  // namespace atguard::bench
