#include "worker.hpp"

#include <fcntl.h>

#include <array>

#include "lab/system/files.hpp"

namespace pvlab {
namespace {

int work(const std::function<std::string()>& job, int output) {
  std::string text;
  int status = 0;
  try {
    text = job();
  } catch (const std::exception& error) {
    text = error.what();
    status = 1;
  }
  return write_whole(output, text) ? status : 1;
}

}  // namespace

Worker::Worker(const std::function<std::string()>& job) {
  std::array<int, 2> ends{-1, -1};
  std::ignore = pipe2(ends.data(), O_CLOEXEC);
  output_.emplace(ends[0], "make a pipe for a simulation");
  const FileDescriptor input(ends[1], "make a pipe for a simulation");
  process_.emplace([&] { return work(job, input.get()); });
}

std::optional<Worker::Ending> Worker::receive() {
  std::array<char, 65'536> block{};
  const ssize_t got = read(descriptor(), block.data(), block.size());
  if (got != 0) {
    received_.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return std::nullopt;
  }
  const ChildProcess::Ending ending = process_->wait();
  return Ending{std::move(received_), ending.exit_code != 0, ending.signal};
}

}  // namespace pvlab
