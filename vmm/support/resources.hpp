// Owners of what the kernel hands out.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "errors.hpp"

namespace pvlab {

class FileDescriptor {
 public:
  // Takes a system call's result; `attempt` goes into the error if that is a failure.
  FileDescriptor(int descriptor, std::string_view attempt) : descriptor_(descriptor) {
    if (descriptor < 0) {
      throw_host_error(attempt);
    }
  }
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor() {
    if (descriptor_ >= 0) {
      close(descriptor_);
    }
  }

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

class Mapping {
 public:
  // Zeroed, and free until touched.
  static Mapping anonymous(std::size_t size) {
    return {size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1};
  }
  static Mapping shared_with_children(std::size_t size) {
    return {size, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1};
  }
  static Mapping of(const FileDescriptor& file, std::size_t size) {
    return {size, MAP_SHARED, file.get()};
  }

  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping() {
    if (!bytes_.empty()) {
      munmap(bytes_.data(), bytes_.size());
    }
  }

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  template <class T>
  [[nodiscard]] T& as() const {
    return *reinterpret_cast<T*>(bytes_.data());
  }

 private:
  Mapping(std::size_t size, int flags, int descriptor) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (start == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
      throw_host_error("map memory");
    }
    bytes_ = {static_cast<std::byte*>(start), size};
  }

  std::span<std::byte> bytes_;
};

}  // namespace pvlab
