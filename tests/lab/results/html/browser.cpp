#include "browser.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace pvlab {
namespace {

using nlohmann::json;

constexpr int patience_ms = 60'000;

void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::runtime_error("chromium: " + otherwise);
  }
}

// It reads commands from descriptor 3 and answers on 4.
[[noreturn]] void become_chromium(int commands, int answers, const std::string& profile) {
  setpgid(0, 0);
  const int spare_commands = fcntl(commands, F_DUPFD_CLOEXEC, 10);
  const int spare_answers = fcntl(answers, F_DUPFD_CLOEXEC, 10);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  dup2(spare_commands, 3);
  dup2(spare_answers, 4);
  for (const char* folder : {"HOME", "TMPDIR"}) {
    setenv(folder, profile.c_str(), 1);
  }
  // Its sandbox refuses root, and so most containers. No name resolves, so nothing leaves the host.
  execlp("chromium", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
         "--disable-dev-shm-usage", "--remote-debugging-pipe", "--no-first-run",
         "--hide-scrollbars", "--disable-background-networking", "--disable-component-update",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
         ("--user-data-dir=" + profile).c_str(), nullptr);
  _exit(127);
}

}  // namespace

// Ubuntu's program of this name may only ask to be installed.
bool Browser::is_installed() { return std::system("chromium --version >/dev/null 2>&1") == 0; }

Browser::Browser() {
  try {
    start();
  } catch (...) {
    stop();
    throw;
  }
}

Browser::~Browser() { stop(); }

void Browser::start() {
  std::string profile = (std::filesystem::temp_directory_path() / "pvlab-web-XXXXXX").string();
  require(mkdtemp(profile.data()) != nullptr, "no folder for its profile");
  profile_ = profile;
  std::array<int, 2> commands{};
  std::array<int, 2> answers{};
  require(pipe2(commands.data(), O_CLOEXEC) == 0 && pipe2(answers.data(), O_CLOEXEC) == 0,
          "no pipes");
  process_ = fork();
  if (process_ == 0) {
    become_chromium(commands[0], answers[1], profile);
  }
  close(commands[0]);
  close(answers[1]);
  commands_ = commands[1];
  answers_ = answers[0];
  require(process_ > 0, "it did not start");

  const json tab = call("Target.createTarget", {{"url", "about:blank"}}).at("targetId");
  session_ = call("Target.attachToTarget", {{"targetId", tab}, {"flatten", true}}).at("sessionId");
  for (const std::string domain : {"Page", "Network", "Log", "DOM", "CSS"}) {
    call(domain + ".enable", json::object());
  }
}

void Browser::stop() {
  close(commands_);
  close(answers_);
  if (process_ > 0) {
    kill(-process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  std::error_code ignored;
  std::filesystem::remove_all(profile_, ignored);
}

json Browser::receive() {
  while (unread_.find('\0') == std::string::npos) {
    pollfd answers{answers_, POLLIN, 0};
    require(poll(&answers, 1, patience_ms) == 1, "it does not answer");
    std::array<char, 65536> bytes{};
    const ssize_t size = read(answers_, bytes.data(), bytes.size());
    require(size > 0, "it has ended");
    unread_.append(bytes.data(), static_cast<std::size_t>(size));
  }
  const std::size_t end = unread_.find('\0');
  json message = json::parse(unread_.substr(0, end));
  unread_.erase(0, end + 1);

  const std::string event = message.value("method", "");
  if (event == "Page.loadEventFired") {
    has_loaded_ = true;
  } else if (event == "Log.entryAdded") {
    console_.push_back(message["params"]["entry"]["text"]);
  } else if (event == "Network.requestWillBeSent") {
    const std::string address = message["params"]["request"]["url"];
    if (address != address_ && !address.starts_with("data:")) {
      requests_.push_back(address);
    }
  }
  return message;
}

// An error comes back as null.
json Browser::call(const std::string& method, const json& parameters) {
  json request{{"id", ++last_call_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) {
    request["sessionId"] = session_;
  }
  const std::string bytes = request.dump() + '\0';
  require(write(commands_, bytes.data(), bytes.size()) == std::ssize(bytes), "it does not listen");
  for (;;) {
    if (json message = receive(); message.value("id", 0) == last_call_) {
      return message["result"];
    }
  }
}

void Browser::open(const std::filesystem::path& file) {
  address_ = "file://" + file.string();
  requests_.clear();
  console_.clear();
  has_loaded_ = false;
  require(!call("Page.navigate", {{"url", address_}}).contains("errorText"), "no " + address_);
  while (!has_loaded_) {
    receive();
  }
  document_ = call("DOM.getDocument", json::object()).at("root").at("nodeId");
  for (const int node : nodes("details")) {
    call("DOM.setAttributeValue", {{"nodeId", node}, {"name", "open"}, {"value", ""}});
  }
}

void Browser::resize(int width) {
  call("Emulation.setDeviceMetricsOverride",
       {{"width", width}, {"height", 900}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

void Browser::emulate(const std::string& media, const std::string& scheme) {
  const json feature{{"name", "prefers-color-scheme"}, {"value", scheme}};
  call("Emulation.setEmulatedMedia", {{"media", media}, {"features", json::array({feature})}});
}

double Browser::page_width() {
  return call("Page.getLayoutMetrics", json::object()).at("cssContentSize").at("width");
}

std::vector<int> Browser::nodes(const std::string& selector) {
  return call("DOM.querySelectorAll", {{"nodeId", document_}, {"selector", selector}})
      .at("nodeIds");
}

std::size_t Browser::count(const std::string& selector) { return nodes(selector).size(); }

std::vector<Box> Browser::boxes(const std::string& selector) {
  std::vector<Box> found;
  for (const int node : nodes(selector)) {
    if (const json answer = call("DOM.getBoxModel", {{"nodeId", node}}); !answer.is_null()) {
      const std::vector<double> corners = answer.at("model").at("border");
      found.push_back({corners[0], corners[1], corners[4] - corners[0], corners[5] - corners[1]});
    }
  }
  return found;
}

std::string Browser::style(const std::string& selector, const std::string& property) {
  const json answer = call("CSS.getComputedStyleForNode", {{"nodeId", nodes(selector).at(0)}});
  for (const json& entry : answer.at("computedStyle")) {
    if (entry.at("name") == property) {
      return entry.at("value");
    }
  }
  return "";
}

}  // namespace pvlab
