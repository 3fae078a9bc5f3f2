#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include <algorithm>
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;

class MapCommand : public ShellWithKvm {
 protected:
  const std::string map_tas = "pvlab map --lock tas --window 1ms --random 0 ";
};

TEST_F(MapCommand, ListsTheCodeAndEndsWithTheVerdict) {
  const Outcome outcome = run(map_tas);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("\n  tas.hpp:"));
  EXPECT_THAT(outcome.out, HasSubstr("unreached\n"));
  EXPECT_THAT(outcome.out, HasSubstr("\ntas: a preempted waiter blocks nobody"));
}

TEST_F(MapCommand, CsvHasARowForEachSceneOfTheJson) {
  PVLAB_SKIP_IF_EMULATED();
  std::ptrdiff_t rows = 1;
  const auto document = nlohmann::json::parse(run(map_tas + "--format json").out);
  for (const auto& point : document.at("points")) {
    EXPECT_EQ(point.at("blocks") == "unreached", point.at("scenes").empty());
    rows += std::max<std::ptrdiff_t>(1, std::ssize(point.at("scenes")));
  }
  EXPECT_EQ(run(map_tas + "--output map.csv").status, 0);
  EXPECT_GT(rows, 100);
  EXPECT_EQ(std::ranges::count(contents("map.csv"), '\n'), rows);
}

TEST_F(MapCommand, ItsPlacesCanBePreemptedInARun) {
  const auto points = nlohmann::json::parse(run(map_tas + "--format json").out).at("points");
  const auto point = std::find_if(points.begin(), points.end(),
                                  [](const auto& each) { return each["blocks"] == "as-holder"; });
  ASSERT_NE(point, points.end());
  const Outcome outcome =
      run("pvlab run --lock tas --duration 200ms --format json --preempt at:symbol=" +
          point->at("symbol").get<std::string>() + ":offset=" + point->at("offset").dump());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  // It has not yet returned from lock().
  EXPECT_GT(nlohmann::json::parse(outcome.out)["runs"][0]["injected"]["waiter"], 0);
}

TEST_F(MapCommand, ExitStatusSaysWhatWentWrong) {
  EXPECT_EQ(run("pvlab map --lock broken").status, 1);
  for (const char* options : {"", "--lock tas,mcs", "--lock nothing", "--lock tas --engine sim",
                              "--lock tas --window 0", "--lock tas --random -1"}) {
    EXPECT_EQ(run(std::string("pvlab map ") + options).status, 2) << options;
  }
  EXPECT_EQ(run("pvlab map --lock tas --kvm-device absent").status, 3);
}

}  // namespace
}  // namespace pvlab
