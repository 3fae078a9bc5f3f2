#include "elf_image.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "image_file.hpp"
#include "program.hpp"
#include "symbol_table.hpp"

namespace pvlab {

struct ElfImage::Contents {
  explicit Contents(const std::filesystem::path& path) : file(path) {}
  Contents(std::span<const std::byte> bytes, std::string name) : file(bytes, std::move(name)) {}

  const SymbolTable& symbols() const {
    std::call_once(symbols_read_, [this] { symbols_ = SymbolTable(file); });
    return symbols_;
  }

  ImageFile file;
  Program program = read_program(file);
  ThreadLocalTemplate thread_locals{.initial = program.thread_local_initial,
                                    .size = program.thread_local_size,
                                    .alignment = program.thread_local_alignment};

 private:
  mutable std::once_flag symbols_read_;
  mutable SymbolTable symbols_;
};

ElfImage::ElfImage(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

ElfImage ElfImage::from_file(const std::filesystem::path& path) {
  return ElfImage(std::make_shared<const Contents>(path));
}

ElfImage ElfImage::from_bytes(std::span<const std::byte> bytes, std::string name) {
  return ElfImage(std::make_shared<const Contents>(bytes, std::move(name)));
}

const std::string& ElfImage::name() const { return contents_->file.name(); }

GuestAddress ElfImage::entry() const { return contents_->program.entry; }

GuestAddress ElfImage::end() const { return contents_->program.segments.back().end; }

GuestAddress ElfImage::code_end() const {
  GuestAddress end{};
  for (const Segment& segment : contents_->program.segments) {
    end = segment.executable ? segment.end : end;
  }
  return end;
}

bool ElfImage::is_code(GuestAddress address) const {
  return std::ranges::any_of(contents_->program.segments, [&](const Segment& segment) {
    return segment.executable && address >= segment.start && address < segment.end;
  });
}

std::vector<std::byte> ElfImage::file_bytes() const {
  contents_->file.require_unchanged();
  return contents_->file.read({0, contents_->file.size()}, "its contents");
}

const ThreadLocalTemplate& ElfImage::thread_locals() const { return contents_->thread_locals; }

void ElfImage::load_into(const GuestMemory& memory) const {
  if (memory.size() < number(end())) {
    throw std::logic_error("the guest's RAM ends before its image does");
  }
  for (const Segment& segment : contents_->program.segments) {
    std::copy(segment.initial.begin(), segment.initial.end(),
              memory.bytes(segment.start, segment.initial.size()).begin());
  }
}

std::optional<Symbol> ElfImage::symbol_at(GuestAddress address) const {
  return contents_->symbols().at(address);
}

std::optional<Symbol> ElfImage::symbol_named(std::string_view name) const {
  return contents_->symbols().named(name);
}

}  // namespace pvlab
