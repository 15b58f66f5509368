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
    const bool runs = op.sample->runs && (device.is_cpu() || !op.name().starts_with("quantized"));
    if (!runs || op.has_out() || !done.insert(op.row).second) continue;
    for (const int64_t count : {256, 32'768}) {
      add_race("other", c10::str(op.row, '/', count), device, 1, [=] {
        return under_guards(
            [op, stack = op.bind(op.sample->make(count), device)] { op.call(stack); });
      });
    }
  }
}

}  // namespace atguard::bench
