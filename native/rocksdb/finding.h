// Reports the first thing that goes wrong, in the file format of db_stress, and ends the run.
#pragma once

#include <fcntl.h>
#include <rocksdb/slice.h>
#include <unistd.h>

#include <cstdio>
#include <string>

struct Finding {
  // lost, resurrected, wrong-value or detected-corruption
  std::string kind;
  // -1 where the op itself failed
  long key;
  std::string value_from_db;
  std::string value_from_expected;
  std::string op_status;
};

// A status can quote damaged bytes, and the file must stay valid JSON.
inline std::string JsonString(const std::string& text) {
  std::string quoted = "\"";
  for (const unsigned char byte : text) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      quoted += static_cast<char>(byte);
    } else {
      char escape[7];
      snprintf(escape, sizeof escape, "\\u%04x", byte);
      quoted += escape;
    }
  }
  return quoted + "\"";
}

// Skips the destructors: closing a damaged database could only blur what happened.
[[noreturn]] inline void GiveUp(const std::string& reason) {
  fflush(stdout);
  fprintf(stderr, "%s\n", reason.c_str());
  _exit(1);
}

[[noreturn]] inline void Report(const std::string& folder, const Finding& finding) {
  const auto hex = [](const std::string& bytes) { return JsonString(rocksdb::Slice(bytes).ToString(true)); };
  // The text is complete before the file exists, so a damaged heap cannot leave half a finding.
  std::string json = "{\n";
  json += "  \"kind\": " + JsonString(finding.kind) + ",\n";
  json += std::string("  \"cf\": ") + (finding.key < 0 ? "-1" : "0") + ",\n";
  json += "  \"key\": " + std::to_string(finding.key) + ",\n";
  json += "  \"value_from_db\": " + hex(finding.value_from_db) + ",\n";
  json += "  \"value_from_expected\": " + hex(finding.value_from_expected) + ",\n";
  json += "  \"op_status\": " + JsonString(finding.op_status) + "\n}\n";

  const std::string path = folder + "/data_corruption.0.json";
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  if (file < 0 || write(file, json.data(), json.size()) != static_cast<ssize_t>(json.size())) {
    GiveUp("cannot write " + path);
  }
  GiveUp(finding.kind + ": " + finding.op_status);
}
