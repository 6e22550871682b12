// upset's bundled RocksDB workload: seeded writes, flushes and compactions from one writer, with the
// whole key space read back against a model after each.

#include <rocksdb/db.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "finding.h"
#include "flags.h"
#include "options.h"
#include "repeatable.h"

namespace {

struct Mix {
  explicit Mix(Flags& flags)
      : ops(flags.TakeNumber("ops_per_thread", 1)),
        max_key(flags.TakeNumber("max_key", 1)),
        value_size_mult(flags.TakeNumber("value_size_mult", 1)),
        put_percent(flags.TakeNumber("writepercent")),
        delete_percent(flags.TakeNumber("delpercent")),
        range_percent(flags.TakeNumber("delrangepercent")),
        range_width(flags.TakeNumber("range_deletion_width", 1)),
        flush_one_in(flags.TakeNumber("flush_one_in")),
        compact_range_one_in(flags.TakeNumber("compact_range_one_in")),
        compact_files_one_in(flags.TakeNumber("compact_files_one_in")) {
    if (put_percent + delete_percent + range_percent != 100) {
      Flags::Refuse("writepercent, delpercent and delrangepercent must add up to 100");
    }
  }

  uint32_t ops;
  uint32_t max_key;
  uint32_t value_size_mult;
  uint32_t put_percent;
  uint32_t delete_percent;
  uint32_t range_percent;
  uint32_t range_width;
  uint32_t flush_one_in;
  uint32_t compact_range_one_in;
  uint32_t compact_files_one_in;
};

// Big-endian, so that keys sort as their numbers do, and of three lengths.
std::string EncodeKey(uint64_t number) {
  std::string key;
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(number >> shift);
  return key + std::string(number % 3 * 8, 'x');
}

class Workload {
 public:
  explicit Workload(Flags& flags)
      : mix_(flags),
        options_(TakeOptions(flags)),
        finding_folder_(flags.TakeRequired("verify_cpu_corruption_dir")),
        random_(flags.TakeNumber("seed")),
        model_(mix_.max_key) {
    options_.env = &env_;
    options_.listeners.push_back(jobs_);
    write_options_.protection_bytes_per_key = flags.TakeNumber("batch_protection_bytes_per_key");
    write_options_.disableWAL = flags.TakeNumber("disable_wal") != 0;
    read_options_.verify_checksums = flags.TakeNumber("verify_checksum") != 0;
    for (uint64_t key = 0; key <= mix_.max_key; key++) keys_.push_back(EncodeKey(key));
  }

  void Open(const std::string& path) {
#if ROCKSDB_MAJOR >= 10
    Check("open", rocksdb::DB::Open(options_, path, &db_));
#else
    rocksdb::DB* db = nullptr;
    Check("open", rocksdb::DB::Open(options_, path, &db));
    db_.reset(db);
#endif
  }

  void Run() {
    for (uint32_t op = 0; op < mix_.ops; op++) {
      Write();
      if (OneIn(mix_.flush_one_in)) Flush();
      if (OneIn(mix_.compact_files_one_in)) CompactFiles();
      if (OneIn(mix_.compact_range_one_in)) CompactRange();
    }
    // Damage done by the last writes meets the checks of a flush, as damage done by the first does.
    Flush();
    Check("close", db_->Close());
  }

 private:
  uint32_t Below(uint64_t limit) { return static_cast<uint32_t>(random_() % limit); }
  bool OneIn(uint32_t odds) { return odds > 0 && Below(odds) == 0; }

  void Write() {
    const uint32_t key = Below(mix_.max_key);
    const uint32_t percent = Below(100);
    if (percent < mix_.put_percent) {
      Put(key);
    } else if (percent < mix_.put_percent + mix_.delete_percent) {
      Delete(key);
    } else {
      DeleteRange(key, std::min<uint64_t>(uint64_t{key} + 1 + Below(mix_.range_width), mix_.max_key));
    }
    ReadBack();
  }

  void Put(uint32_t key) {
    std::string value((1 + Below(3)) * size_t{mix_.value_size_mult}, '\0');
    for (char& byte : value) byte = static_cast<char>('a' + Below(26));
    Check("put", db_->Put(write_options_, keys_[key], value));
    model_[key] = value;
  }

  void Delete(uint32_t key) {
    Check("delete", db_->Delete(write_options_, keys_[key]));
    model_[key].reset();
  }

  void DeleteRange(uint32_t begin, uint32_t end) {
    Check("deleterange", db_->DeleteRange(write_options_, db_->DefaultColumnFamily(), keys_[begin], keys_[end]));
    std::fill(model_.begin() + begin, model_.begin() + end, std::nullopt);
  }

  void Flush() {
    rocksdb::FlushOptions flush;
    flush.wait = false;
    Check("flush", db_->Flush(flush));
    RunJobs("flush");
    VerifyFiles();
  }

  // Merges everything that overlaps a range into the deepest level that holds some of it. DB::CompactRange would do
  // the same, but it blocks until another thread has run the job.
  void CompactRange() {
    const uint32_t begin = Below(mix_.max_key);
    const std::string& first = keys_[begin];
    const std::string& last = keys_[begin + Below(mix_.max_key - begin)];
    Flush();

    rocksdb::ColumnFamilyMetaData family;
    db_->GetColumnFamilyMetaData(&family);
    std::vector<std::string> files;
    int output_level = 1;
    for (const auto& level : family.levels) {
      for (const auto& file : level.files) {
        if (file.largestkey < first || file.smallestkey > last) continue;
        files.push_back(file.name);
        output_level = std::max(output_level, level.level);
      }
    }
    if (!files.empty()) Compact("compactrange", files, output_level);
  }

  // Moves one file, and whatever overlaps it, a level down.
  void CompactFiles() {
    rocksdb::ColumnFamilyMetaData family;
    db_->GetColumnFamilyMetaData(&family);
    if (family.file_count == 0) return;

    size_t chosen = Below(family.file_count);
    size_t level = 0;
    while (chosen >= family.levels[level].files.size()) chosen -= family.levels[level++].files.size();
    const int output_level = static_cast<int>(std::min(level + 1, family.levels.size() - 1));
    Compact("compactfiles", {family.levels[level].files[chosen].name}, output_level);
  }

  void Compact(const char* op, const std::vector<std::string>& files, int output_level) {
    rocksdb::CompactionOptions compaction;
    compaction.compression = rocksdb::kDisableCompressionOption;  // That is, the column family's own.
    compaction.output_file_size_limit = options_.target_file_size_base;
    Check(op, db_->CompactFiles(compaction, files, output_level));
    RunJobs(op);
    VerifyFiles();
  }

  void RunJobs(const char* op) {
    while (env_.RunOneJob()) Check(op, jobs_->status);
  }

  void VerifyFiles() {
    ReadBack();
    if (read_options_.verify_checksums) Check("verifychecksum", db_->VerifyChecksum(read_options_));
    if (options_.file_checksum_gen_factory) Check("verifyfilechecksums", db_->VerifyFileChecksums(read_options_));
  }

  // Kept as a function of its own, for --fast-forward to skip.
  __attribute__((noipa)) void ReadBack() {
    std::string found;
    for (uint32_t key = 0; key < mix_.max_key; key++) {
      const rocksdb::Status status = db_->Get(read_options_, keys_[key], &found);
      const std::optional<std::string>& expected = model_[key];
      if (status.IsNotFound()) {
        if (expected) Report(finding_folder_, {"lost", key, "", *expected, "Get: NotFound"});
        continue;
      }
      Check("Get", status, key);
      if (!expected) Report(finding_folder_, {"resurrected", key, found, "", "Get: OK"});
      if (found != *expected) Report(finding_folder_, {"wrong-value", key, found, *expected, "Get: OK"});
    }
  }

  void Check(const char* op, const rocksdb::Status& status, long key = -1) const {
    if (status.ok()) return;
    const std::string text = op + (": " + status.ToString());
    if (status.IsCorruption()) Report(finding_folder_, {"detected-corruption", key, "", "", text});
    GiveUp(text);
  }

  const Mix mix_;
  ForegroundEnv env_;
  const std::shared_ptr<JobStatus> jobs_ = std::make_shared<JobStatus>();
  rocksdb::Options options_;
  const std::string finding_folder_;
  rocksdb::WriteOptions write_options_;
  rocksdb::ReadOptions read_options_;
  std::mt19937_64 random_;
  std::vector<std::string> keys_;
  std::vector<std::optional<std::string>> model_;
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace

int main(int argc, char** argv) {
  KeepHeapInOnePiece();
  Flags flags(argc, argv);
  Workload workload(flags);
  const std::string path = flags.TakeRequired("db");
  flags.RefuseUnread();

  workload.Open(path);
  workload.Run();
  puts("Verification successful");
}
