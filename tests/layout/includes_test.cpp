#include <gmock/gmock.h>

#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

class IncludeOrder : public Shell {
 protected:
  [[nodiscard]] Outcome check(const std::string& file, const std::string& header) const {
    return run("rm -rf tree && mkdir -p tree/{hypercalls,locks,guest,vmm,lab} && echo " +
               shell_word("#include " + header) + " | install -D /dev/stdin tree/" + file + " && " +
               shell_word(SOURCE_FOLDER "/tests/layout/check_includes.sh") + " tree");
  }
};

TEST_F(IncludeOrder, AllowsEarlierFoldersAndTheOwn) {
  EXPECT_EQ(check("lab/cli/a.cpp", R"("vmm/kvm/vmm.hpp")").status, 0);
  EXPECT_EQ(check("vmm/kvm/a.cpp", R"("vmm/kvm/vmm.hpp")").status, 0);
  EXPECT_EQ(check("vmm/kvm/a.cpp", "<linux/kvm.h>").status, 0);
}

TEST_F(IncludeOrder, RefusesWhatGoesAgainstTheLayout) {
  for (const auto& [file, header] : {std::pair{"vmm/kvm/a.cpp", R"("lab/text/text.hpp")"},
                                     {"lab/options/a.hpp", "<lab/runs/plan.hpp>"},
                                     {"vmm/support/a.hpp", R"("../kvm/vm.hpp")"},
                                     {"vmm/kvm/a.cpp", R"("locks/qspinlock.hpp")"},
                                     {"vmm/kvm/a.cpp", R"("guest/workloads/workload.hpp")"},
                                     {"lab/cli/a.cpp", R"("tests/support/shell.hpp")"},
                                     {"lab/unknown/a.cpp", "<vector>"}}) {
    const Outcome outcome = check(file, header);
    EXPECT_EQ(outcome.status, 1) << file << " includes " << header;
    EXPECT_THAT(outcome.out, testing::StartsWith(std::string(file) + ":1: "));
  }
}

}  // namespace
}  // namespace pvlab
