// The command line: `--name=value` only, in db_stress's spelling, so that one preset drives both programs.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>

class Flags {
 public:
  Flags(int argc, char** argv) {
    for (int i = 1; i < argc; i++) {
      const std::string argument = argv[i];
      const size_t equals = argument.find('=');
      if (argument.rfind("--", 0) != 0 || equals == std::string::npos) {
        Refuse("expected --name=value, not '" + argument + "'");
      }
      unread_[argument.substr(2, equals - 2)] = argument.substr(equals + 1);
    }
  }

  std::optional<std::string> Take(const std::string& name) {
    auto entry = unread_.extract(name);
    if (entry.empty()) return std::nullopt;
    return entry.mapped();
  }

  std::string TakeRequired(const std::string& name) {
    const auto value = Take(name);
    if (!value) Refuse("flag '" + name + "' is required");
    return *value;
  }

  uint32_t TakeNumber(const std::string& name, uint32_t least = 0) {
    const std::string text = TakeRequired(name);
    char* end = nullptr;
    const long long value = strtoll(text.c_str(), &end, 10);
    if (text.empty() || *end != '\0' || value < least || value > UINT32_MAX) RefuseValue(name, text);
    return static_cast<uint32_t>(value);
  }

  // Worded as gflags words it, so that upset reads one message from both programs.
  void RefuseUnread() const {
    for (const auto& [name, value] : unread_) {
      fprintf(stderr, "ERROR: unknown command line flag '%s'\n", name.c_str());
    }
    if (!unread_.empty()) exit(2);
  }

  [[noreturn]] static void RefuseValue(const std::string& name, const std::string& value) {
    Refuse("illegal value '" + value + "' for flag '" + name + "'");
  }

  [[noreturn]] static void Refuse(const std::string& reason) {
    fprintf(stderr, "ERROR: %s\n", reason.c_str());
    exit(2);
  }

 private:
  std::map<std::string, std::string> unread_;
};
