#include <gmock/gmock.h>

#include "lab/results/report/field_writer.hpp"
#include "lab/results/saved/field_reader.hpp"

namespace pvlab {
namespace {

using testing::FieldsAre;

TEST(SavedNoise, KeepsTheWaitsForTheMutex) {
  Json saved = json_of(HostNoise{.lost_share = 0.5, .mutex = MutexUse{0.25, 5us, 12}});
  EXPECT_EQ(saved["hypervisor_mutex"].dump(),
            R"({"wait_share":0.25,"wait_ns":5000,"acquisitions":12})");
  EXPECT_THAT(FieldReader::read<HostNoise>(JsonView(saved)).mutex.value(),
              FieldsAre(0.25, 5us, 12));

  saved.erase("hypervisor_mutex");
  const auto older = FieldReader::read<std::optional<HostNoise>>(JsonView(saved));
  EXPECT_EQ(older.value().lost_share, 0.5);
  EXPECT_FALSE(older.value().mutex);
}

TEST(SavedLayout, KeepsEachCpusPlace) {
  const Json saved = json_of(HostLayout{{HostCpu{7}, 1, 3, NodeId{2}}});
  EXPECT_EQ(saved.dump(), R"([{"cpu":7,"core":3,"socket":1,"node":2}])");
  EXPECT_THAT(FieldReader::read<HostLayout>(JsonView(saved)),
              testing::ElementsAre(FieldsAre(HostCpu{7}, 1, 3, NodeId{2})));
}

}  // namespace
}  // namespace pvlab
