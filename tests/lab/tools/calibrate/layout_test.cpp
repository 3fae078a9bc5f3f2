#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <fstream>
#include <set>

#include "lab/tools/calibrate/host_layout.hpp"
#include "tests/support/scratch_folder.hpp"

namespace pvlab::calibration {
namespace {

using testing::FieldsAre;

HostLayout regular(Topology shape) {
  HostLayout layout;
  for (u32 id = 0; id < shape.cpus(); ++id) {
    const HostCpu cpu{id};
    layout.push_back({cpu, number(shape.socket_of(cpu)), shape.core_of(cpu)});
  }
  return layout;
}

class Sysfs : public testing::Test {
 protected:
  void put(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((folder_.path() / file).parent_path());
    std::ofstream(folder_.path() / file) << text << "\n";
  }
  void add_cpu(u32 id, int package, const std::string& siblings) const {
    put(fmt::format("cpu{}/topology/physical_package_id", id), std::to_string(package));
    put(fmt::format("cpu{}/topology/thread_siblings_list", id), siblings);
  }
  [[nodiscard]] HostLayout layout() const { return read_layout(folder_.path()); }

 private:
  ScratchFolder folder_;
};

TEST_F(Sysfs, ReadsSocketsThatAlternateAndThreadsThatAreFarApart) {
  for (u32 id = 0; id < 24; ++id) {
    add_cpu(id, id % 2 == 0 ? 0 : 7, fmt::format("{},{}", id % 12, id % 12 + 12));
  }
  EXPECT_THAT(topology_of(layout()), FieldsAre(2, 6, 2));
  EXPECT_THAT(neighbouring_cores(layout(), 3),
              testing::ElementsAre(HostCpu{0}, HostCpu{2}, HostCpu{4}));
}

TEST_F(Sysfs, LeavesOutOfflineCpusAndOtherFolders) {
  add_cpu(0, -1, "0");
  add_cpu(1, -1, "1");
  put("cpu1/online", "0");
  put("cpu2/online", "0");
  put("cpufreq/topology/thread_siblings_list", "9");
  add_cpu(10, -1, "10");
  EXPECT_THAT(layout(), testing::ElementsAre(FieldsAre(HostCpu{0}, 0, 0, NodeId{0}),
                                             FieldsAre(HostCpu{10}, 0, 1, NodeId{0})));
}

TEST_F(Sysfs, GivesAHybridProcessorOneThreadForEachCore) {
  add_cpu(0, 0, "0-1");
  add_cpu(1, 0, "0-1");
  add_cpu(2, 0, "2");
  add_cpu(3, 0, "3");
  EXPECT_THAT(topology_of(layout()), FieldsAre(1, 3, 1));
}

TEST(Layout, IsEmptyWithoutSysfs) { EXPECT_TRUE(read_layout("/no/such/folder").empty()); }

TEST(Layout, ShrinksToWhatTheSimulatorTakes) {
  EXPECT_THAT(topology_of(regular({4, 192, 2})), FieldsAre(4, 128, 2));
  EXPECT_THAT(topology_of(regular({256, 1, 1})), FieldsAre(most_sockets, 1, 1));
}

TEST(Layout, SamplesEverySocketOfABigHost) {
  const Topology shape{4, 60, 2};
  std::set<NodeId> sockets;
  for (const CpuGroup& pair : pairs_at(regular(shape), Distance::same_socket, 12)) {
    sockets.insert(shape.socket_of(pair[0]));
  }
  EXPECT_EQ(sockets.size(), 4);
}

RC_GTEST_PROP(Layout, PairsLieAsFarApartAsAsked, ()) {
  const Topology shape{*rc::gen::inRange(1U, 5U), *rc::gen::inRange(1U, 9U),
                       *rc::gen::inRange(1U, 4U)};
  const HostLayout layout = regular(shape);
  RC_ASSERT(topology_of(layout).cpus() == shape.cpus());
  for (const auto& [distance, choices] : {std::pair{Distance::same_core, shape.threads_per_core},
                                          {Distance::same_socket, shape.cores_per_socket},
                                          {Distance::other_socket, shape.sockets}}) {
    const std::vector<CpuGroup> pairs = pairs_at(layout, distance, 12);
    RC_ASSERT(pairs.empty() == (choices == 1));
    RC_ASSERT(pairs.size() <= 12U);
    RC_ASSERT(std::set(pairs.begin(), pairs.end()).size() == pairs.size());
    for (const CpuGroup& pair : pairs) {
      RC_ASSERT((shape.core_of(pair[0]) == shape.core_of(pair[1])) ==
                (distance == Distance::same_core));
      RC_ASSERT((shape.socket_of(pair[0]) != shape.socket_of(pair[1])) ==
                (distance == Distance::other_socket));
    }
  }
}

}  // namespace
}  // namespace pvlab::calibration
