#include <fstream>
#include <sstream>

#include "tests/support/fixture.h"

namespace atguard::test {

TEST(Manual, TheOpTableIsTheRules) {
  std::ostringstream page;
  page << std::ifstream{ATGUARD_SOURCE_DIR "/docs/ops.md"}.rdbuf();
  std::string table = "| Op | Legal values | Kernel | In `Deferred` |\n|---|---|---|---|\n";
  for (const GuardedOp& op : guarded_ops()) {
    table +=
        c10::str("| `", op.name, "` | ", op.legal, " | ", op.kernel, " | ", op.deferred, " |\n");
  }
  EXPECT_TRUE(page.str().find(table + "\n") != std::string::npos) << "docs/ops.md must hold:\n"
                                                                  << table;
}

}  // namespace atguard::test
