// The designs that docs/steady.md compares `steady` with are sound, or their figures mean nothing.
#include "lab/data/matrices/designs/cohort.hpp"
#include "lab/data/matrices/designs/gang.hpp"
#include "lab/data/matrices/designs/handover.hpp"
#include "lab/data/matrices/designs/linked.hpp"
#include "locks/native_platform.hpp"
#include "own_shell.hpp"

namespace pvlab {
namespace {

template <class L>
class RivalDesign : public OwnLockShell {};

using Designs = testing::Types<designs::Linked<NativePlatform>, designs::Cohort<NativePlatform>,
                               designs::Handover<NativePlatform>, Gang<NativePlatform>>;
TYPED_TEST_SUITE(RivalDesign, Designs);

TYPED_TEST(RivalDesign, TakesFourBytesAndPassesTheCheck) {
  EXPECT_EQ(sizeof(TypeParam), 4U);
  const nlohmann::json report = this->json_from(
      std::string("pvlab check --schedules 500 --random 100 --format json --lock ") +
      "\"$source/matrices/designs/" + std::string(TypeParam::info.name) + ".hpp\"");
  EXPECT_EQ(report["checks"][0]["status"], "ok");
}

}  // namespace
}  // namespace pvlab
