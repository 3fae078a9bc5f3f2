// What the built program writes, as a browser shows it.
#include "browser.hpp"

#include <gmock/gmock.h>

#include "lab/tools/map/map_page.hpp"
#include "tests/support/shell.hpp"

namespace pvlab {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr int wide = 1300;
constexpr int narrow = 360;

// Taken as markup, it would end any element that it is in, and add an <i>.
constexpr const char* tricky_text = R"(\"></title></text></svg></pre><i>&lt;{})";

class InBrowser : public Shell {
 protected:
  void SetUp() override {
    Shell::SetUp();
    if (!Browser::is_installed()) {
      GTEST_SKIP() << "chromium is not installed";
    }
    browser_.emplace();
  }

  Browser& browser() { return browser_.value(); }

  // The script must write page.html.
  void show(const std::string& script) {
    const Outcome outcome = run("set -e\n" + script + " >&2\npwd");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    browser().resize(wide);
    browser().open(std::filesystem::path(trim(outcome.out)) / "page.html");
  }

  void expect_drawn(const std::string& selector, std::size_t count) {
    const std::vector<Box> boxes = browser().boxes(selector);
    EXPECT_EQ(boxes.size(), count) << selector;
    for (const Box& box : boxes) {
      EXPECT_GE(std::min(box.width, box.height), 2) << selector;
    }
  }

  void expect_sound_page() {
    for (const int width : {narrow, wide}) {
      browser().resize(width);
      EXPECT_EQ(browser().page_width(), width);
      for (const Box& plot : browser().boxes(".scale, .plot > svg")) {
        EXPECT_GT(plot.width, width / 5);
      }
    }
    EXPECT_THAT(browser().console(), IsEmpty());
    EXPECT_THAT(browser().requests(), IsEmpty());
    EXPECT_EQ(browser().count("script, i"), 0);
    EXPECT_EQ(browser().count("body > footer .command"), 1);
  }

 private:
  std::optional<Browser> browser_;
};

TEST_F(InBrowser, TheChecksNoticeAFaultyPage) {
  ASSERT_NO_FATAL_FAILURE(show(R"(cat >page.html <<'END'
<!DOCTYPE html><img src="absent.png"><svg><rect x="nan%"/></svg><p style="width:2000px">text
END
true)"));
  EXPECT_GT(browser().page_width(), wide);
  EXPECT_THAT(browser().requests(), testing::ElementsAre(HasSubstr("absent.png")));
  EXPECT_THAT(browser().console(), testing::Contains(HasSubstr("nan%")));
}

TEST_F(InBrowser, CompareDrawsEveryFigure) {
  ASSERT_NO_FATAL_FAILURE(
      show("pvlab compare --engine sim --lock tas,ticket --vcpus 4 --pcpus 2 --duration 20ms "
           "--output page.html"));
  expect_sound_page();
  expect_drawn("rect.bar", 2);
  expect_drawn(".track use", 2 * std::size_t{4});
  expect_drawn("rect.heat", 2 * std::size_t{4});
  expect_drawn("rect.span", 2);
  expect_drawn("figure table", 6);
  EXPECT_EQ(browser().count("figure h3 .tag"), browser().count("figure"));

  const std::vector<Box> bars = browser().boxes("rect.bar");
  EXPECT_GT(bars.at(0).width, 2 * bars.at(1).width) << "the ticket lock collapses";

  browser().emulate("screen", "light");
  const std::string ink = browser().style("body", "color");
  browser().emulate("screen", "dark");
  EXPECT_NE(browser().style("body", "color"), ink);
  browser().emulate("print", "dark");
  EXPECT_EQ(browser().style("body", "color"), ink);
}

TEST_F(InBrowser, ASweepDrawsCurvesAndKeepsTitlesAndNamesAsText) {
  const std::string title = std::string("title = \"") + tricky_text + std::string(80, 'W') + "\"\n";
  ASSERT_NO_FATAL_FAILURE(show("cat >s.toml <<'END'\n" + title + R"(engine = "sim"
duration = "1ms"
warm-up = "100us"
repeat = 2
[[group]]
)" + title + R"(lock = ["tas", "ticket", "mcs"]
vcpus = [2, 8]
END
pvlab sweep s.toml --output s.json
sed 's|"lock": *"mcs"|"lock": "</text><i>\\"\&lt;"|g' s.json | pvlab report - --output page.html)"));
  expect_sound_page();
  EXPECT_THAT(contents("page.html"), HasSubstr("<h1>&quot;&gt;&lt;/title&gt;"));
  EXPECT_THAT(contents("page.html"), HasSubstr(">&lt;/text&gt;&lt;i&gt;&quot;&amp;lt;</text>"));
  expect_drawn(".series > use", std::size_t{2} * 3 * 2);
  EXPECT_EQ(browser().count(".interval"), 3 * 2);

  // Curves are named at their ends, without overlap, and in a legend where there is no room.
  const std::vector<Box> names = browser().boxes("figure:first-child .end text");
  ASSERT_EQ(names.size(), 3);
  for (std::size_t i = 0; i < names.size(); ++i) {
    EXPECT_GT(std::abs(names[i].top - names[(i + 1) % names.size()].top), 13);
  }
  EXPECT_THAT(browser().boxes(".lines .legend li"), IsEmpty());
  browser().resize(narrow);
  expect_drawn(".lines .legend li", std::size_t{2} * 3);
}

TEST_F(InBrowser, ReproduceDrawsPublishedBesideSimulated) {
  ASSERT_NO_FATAL_FAILURE(
      show("pvlab reproduce cna --case locktorture --quick --engine sim --output page.html"));
  expect_sound_page();
  expect_drawn(".series", 4);
  EXPECT_EQ(browser().count("figure h3 .tag"), 2);
  EXPECT_THAT(contents("page.html"), HasSubstr(">published</text>"));
}

#if PVLAB_HAS_KVM
TEST_F(InBrowser, AMapKeepsItsCodeAsText) {
  const map::Effect effect{map::Blocks::as_waiter, map::Victims::all};
  const map::Point point{GuestAddress{0x1004},          0,      tricky_text,
                         {tricky_text, 7, tricky_text}, effect, {{tricky_text, effect}}};
  const map::LockMap lock{.lock = tricky_text,
                          .functions = {{tricky_text, tricky_text, GuestAddress{0x1000}}},
                          .points = {point},
                          .warnings = {tricky_text}};
  const std::string page = render_page(html::map_page(lock, {}), {tricky_text}, tricky_text);
  ASSERT_NO_FATAL_FAILURE(show("cat >page.html <<'END'\n" + page + "END\ntrue"));
  expect_sound_page();
  expect_drawn("rect.as-waiter", 2);
  expect_drawn(".listing tbody tr", 2);
}
#endif

}  // namespace
}  // namespace pvlab
