#include <gmock/gmock.h>

#include "lab/engines/own_lock/cache.hpp"
#include "lab/engines/own_lock/source_scan.hpp"
#include "tests/support/scratch_folder.hpp"

namespace pvlab::own {
namespace {

namespace fs = std::filesystem;

std::string lock_in(const std::string& source) {
  const std::string other = "# 1 \"other.hpp\" 1\ntemplate <Platform P> class Other {};\n";
  return lock_template_in(other + "# 1 \"././my.hpp\" 1\n" + source + "\n" + other, "./my.hpp")
      .value_or("none");
}

TEST(SourceScan, FindsTheLastTemplateOverAPlatform) {
  const std::string first = "template <pvlab::Platform P> class A { struct In {}; };";
  for (const auto& [source, name] : std::vector<std::pair<std::string, std::string>>{
           {"", "none"},
           {"class Plain {}; template <int N> struct Sized {};", "none"},
           {first, "::A"},
           {first + "template <Platform P> struct B final : A<P> {};", "::B"},
           {first + "template <class T> struct Padded {};", "::A"},
           {first + "template <Platform P> class Later;", "::A"},
           {first + "template <Platform P> void A<P>::lock() { if (1) {} }", "::A"},
           {first + "template <Platform P> struct A<P>::Node {};", "::A"},
           {first + "template <Platform P> using Tuned = B<P, 3>;", "::Tuned"},
           {"template <typename P, int N = (2 > 1)> class alignas(64) C {};", "::C"},
           {"template <class P> requires Platform<P> class [[nodiscard]] D {};", "::D"},
           {"namespace a::b { inline namespace c { namespace {" + first + "}}}", "::a::b::c::A"},
           {"namespace a { using namespace b; } extern \"C\" { int f(); }" + first, "::A"},
           {"auto s = \"{\\\"\"; char c = '{'; int n = 1'000; auto r = R\"x({\")x\";" + first,
            "::A"},
       }) {
    EXPECT_EQ(lock_in(source), name) << source;
  }
}

TEST(SourceScan, FindsAtomicsThatBypassThePlatform) {
  const auto atomic_in = [](const std::string& source) {
    return raw_atomic_in("# 1 \"a.hpp\"\n" + source, "a.hpp").value_or("none");
  };
  EXPECT_EQ(atomic_in("std::atomic<int> word;"), "atomic");
  EXPECT_EQ(atomic_in("__sync_fetch_and_add(&word, 1);"), "__sync_fetch_and_add");
  EXPECT_EQ(atomic_in("bool atomic; f(\"std::atomic\"); __atomic_thread_fence(5);"), "none");
}

TEST(Cache, DropsWhatHasGoneUnusedForLongest) {
  const ScratchFolder folder;
  const Cache cache(folder.path(), 3500);
  const std::string kilobyte(1000, 'x');
  for (const char* key : {"a", "b", "c"}) {
    cache.store(key, kilobyte);
  }
  EXPECT_EQ(cache.find("a"), kilobyte);
  cache.store("d", kilobyte);
  EXPECT_EQ(cache.find("b"), std::nullopt);
  for (const char* key : {"a", "c", "d"}) {
    EXPECT_EQ(cache.find(key), kilobyte) << key;
  }
}

TEST(Cache, ADamagedEntryCountsAsAbsent) {
  const ScratchFolder folder;
  const Cache cache(folder.path());
  for (const std::uintmax_t size : {0, 30, 70}) {
    cache.store("a", "some contents");
    fs::resize_file(fs::directory_iterator(folder.path())->path(), size);
    EXPECT_EQ(cache.find("a"), std::nullopt) << size;
  }
}

TEST(Cache, WorksWithoutAFolderOfItsOwn) {
  const ScratchFolder folder;
  fs::path headers;
  {
    Cache cache(folder.write("file", {}) / "pvlab");
    headers = cache.headers();
    EXPECT_TRUE(fs::exists(headers / "locks/lock.hpp"));
  }
  EXPECT_FALSE(fs::exists(headers));
}

}  // namespace
}  // namespace pvlab::own
