// A lock from a user's file, compiled for an engine and a workload when a command first needs that.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "compiler.hpp"
#include "lab/experiment/catalogue.hpp"

namespace pvlab {

// Throws InputError if the file is no lock or does not compile, and HostError without a compiler.
class OwnLock {
 public:
  // Each has a header of its name in plugin/.
  enum class Target : u8 { guest, threads, simulator, checker };

  // A process reads each file once, and keeps what it builds.
  static std::shared_ptr<const OwnLock> from_file(const std::string& path);
  // Told, in a line, whenever the user will have to wait for the compiler.
  static void on_compiling(std::function<void(std::string_view)> tell);

  explicit OwnLock(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }  // as the user gave it
  // Of the file, followed by the headers that it includes but for the system's and pvlab's.
  [[nodiscard]] const std::string& sha256() const { return sha256_; }
  [[nodiscard]] const CatalogueEntry& entry() const { return entry_; }
  // It has atomics and spin loops of its own, which pvlab cannot see.
  [[nodiscard]] bool is_plain_c() const;

  // An ELF executable for the guest, and otherwise a shared object. The checker has no workload.
  [[nodiscard]] std::span<const std::byte> build(Target target, const std::string& workload) const;
  // What the target's header exports, from the shared object, loaded into this process.
  template <class Exported>
  [[nodiscard]] const Exported& load(Target target, const std::string& workload) const {
    return *static_cast<const Exported*>(load_export(target, workload));
  }
  // FILE:LINE in the user's source of an instruction that load() has loaded; empty if unknown.
  [[nodiscard]] std::string source_line_at(std::uintptr_t instruction) const;

 private:
  struct Built {
    std::string bytes;
    MemoryFile file;
  };

  void describe();
  void read_description(std::string_view text, const std::string& type);
  [[nodiscard]] std::string path_for_compiler() const;
  std::vector<own::Unit> preprocess(const std::string& plugin, const own::Words& flags) const;
  const Built& built(Target target, const std::string& workload) const;
  const void* load_export(Target target, const std::string& workload) const;

  std::string path_;
  mutable own::Compiler compiler_;
  std::string sha256_;
  std::string unmodelled_;  // why the simulator and the checker cannot follow it; empty if they can
  std::string type_;        // as C++, on the plugin's platform
  CatalogueEntry entry_;
  std::deque<std::string> texts_;  // what the entry's parameters point to
  mutable std::mutex mutex_;
  mutable std::map<std::pair<Target, std::string>, Built> built_;
};

}  // namespace pvlab
