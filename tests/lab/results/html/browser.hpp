// Headless Chromium, driven through its DevTools protocol on a pair of pipes.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace pvlab {

struct Box {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

// Everything throws std::runtime_error if the browser ends or stops answering.
class Browser {
 public:
  static bool is_installed();

  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  // Loads the file, and opens all that is folded.
  void open(const std::filesystem::path& file);
  void resize(int width);
  // `media` is "screen" or "print", and `scheme` "light" or "dark".
  void emulate(const std::string& media, const std::string& scheme);

  double page_width();
  // Of the elements that match and are displayed.
  std::vector<Box> boxes(const std::string& selector);
  std::size_t count(const std::string& selector);
  // Of the first element that matches.
  std::string style(const std::string& selector, const std::string& property);

  // Since the file was opened, whose own request is left out.
  [[nodiscard]] const std::vector<std::string>& requests() const { return requests_; }
  [[nodiscard]] const std::vector<std::string>& console() const { return console_; }

 private:
  void start();
  void stop();
  nlohmann::json call(const std::string& method, const nlohmann::json& parameters);
  nlohmann::json receive();
  std::vector<int> nodes(const std::string& selector);

  std::filesystem::path profile_;
  pid_t process_ = -1;
  int commands_ = -1;
  int answers_ = -1;
  std::string unread_;
  std::string session_;
  std::string address_;
  int last_call_ = 0;
  int document_ = 0;
  bool has_loaded_ = false;
  std::vector<std::string> requests_;
  std::vector<std::string> console_;
};

}  // namespace pvlab
