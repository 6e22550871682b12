// Turns flags into RocksDB options. Options are set by name, so one source builds against any version.
#pragma once

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include <map>
#include <string>
#include <vector>

#include "flags.h"

struct Setting {
  std::string flag;
  // In RocksDB's option syntax; the value replaces the `%`.
  std::string option;
  // The option's name for each value of the flag, where the two differ.
  std::map<std::string, std::string> names = {};
};

inline const std::map<std::string, std::string> kCompressions = {
    {"none", "kNoCompression"}, {"snappy", "kSnappyCompression"}, {"zlib", "kZlibCompression"},
    {"lz4", "kLZ4Compression"}, {"zstd", "kZSTD"},
};

inline const std::vector<Setting> kDataPath = {
    {"target_file_size_base", "target_file_size_base=%"},
    {"compression_type", "compression=%", kCompressions},
    {"compaction_style", "compaction_style=%", {{"0", "kCompactionStyleLevel"}, {"1", "kCompactionStyleUniversal"}}},
    {"enable_blob_files", "enable_blob_files=%"},
    {"min_blob_size", "min_blob_size=%"},
    {"enable_blob_garbage_collection", "enable_blob_garbage_collection=%"},
    {"memtable_prefix_bloom_size_ratio", "memtable_prefix_bloom_size_ratio=%"},
    {"memtable_whole_key_filtering", "memtable_whole_key_filtering=%"},
    {"block_size", "block_based_table_factory={block_size=%}"},
    {"format_version", "block_based_table_factory={format_version=%}"},
    {"checksum_type", "block_based_table_factory={checksum=%}"},
    {"index_block_restart_interval", "block_based_table_factory={index_block_restart_interval=%}"},
    {"index_type",
     "block_based_table_factory={index_type=%}",
     {{"0", "kBinarySearch"}, {"2", "kTwoLevelIndexSearch"}, {"3", "kBinarySearchWithFirstKey"}}},
    {"data_block_index_type",
     "block_based_table_factory={data_block_index_type=%}",
     {{"0", "kDataBlockBinarySearch"}, {"1", "kDataBlockBinaryAndHash"}}},
    {"bloom_bits", "block_based_table_factory={filter_policy=bloomfilter:%}"},
    {"cache_index_and_filter_blocks", "block_based_table_factory={cache_index_and_filter_blocks=%}"},
};

// Older libraries lack some of these. A run goes on without them, and says so.
inline const std::vector<Setting> kChecks = {
    {"memtable_protection_bytes_per_key", "memtable_protection_bytes_per_key=%"},
    {"block_protection_bytes_per_key", "block_protection_bytes_per_key=%"},
    {"paranoid_file_checks", "paranoid_file_checks=%"},
    {"paranoid_memory_checks", "paranoid_memory_checks=%"},
    {"memtable_verify_per_key_checksum_on_seek", "memtable_verify_per_key_checksum_on_seek=%"},
    {"compression_checksum", "compression_opts={checksum=%}"},
    {"verify_compression", "block_based_table_factory={verify_compression=%}"},
    {"detect_filter_construct_corruption", "block_based_table_factory={detect_filter_construct_corruption=%}"},
};

inline rocksdb::Status Apply(const Setting& setting, const std::string& value, rocksdb::Options& options) {
  const bool renamed = !setting.names.empty();
  if (renamed && setting.names.count(value) == 0) Flags::RefuseValue(setting.flag, value);
  std::string text = setting.option;
  text.replace(text.find('%'), 1, renamed ? setting.names.at(value) : value);

  rocksdb::Options changed;
  const rocksdb::Status status = rocksdb::GetOptionsFromString(options, text, &changed);
  if (status.ok()) options = changed;
  return status;
}

// Formatting the info log costs time, and its timestamps make no two runs alike.
class SilentLogger : public rocksdb::Logger {
 public:
  void Logv(const char*, va_list) override {}
  void Logv(const rocksdb::InfoLogLevel, const char*, va_list) override {}
};

inline rocksdb::Options TakeOptions(Flags& flags) {
  rocksdb::Options options;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(8 << 20, /*num_shard_bits=*/0);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  for (const Setting& setting : kDataPath) {
    const auto value = flags.Take(setting.flag);
    if (value && !Apply(setting, *value, options).ok()) Flags::RefuseValue(setting.flag, *value);
  }
  for (const Setting& setting : kChecks) {
    const auto value = flags.Take(setting.flag);
    if (!value || Apply(setting, *value, options).ok()) continue;
    if (Apply(setting, "0", options).ok()) Flags::RefuseValue(setting.flag, *value);
    printf("this RocksDB has no %s\n", setting.flag.c_str());
  }

  const std::string file_checksum = flags.TakeRequired("file_checksum_impl");
  if (file_checksum == "crc32c") {
    options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();
  } else if (file_checksum != "none") {
    Flags::RefuseValue("file_checksum_impl", file_checksum);
  }

  options.create_if_missing = true;
  options.error_if_exists = true;
  options.paranoid_checks = true;
  options.force_consistency_checks = true;
  options.flush_verify_memtable_count = true;

  // One thing at a time: the workload asks for every flush and compaction.
  options.disable_auto_compactions = true;
  options.write_buffer_size = 64 << 20;
  options.level_compaction_dynamic_level_bytes = false;
  options.max_subcompactions = 1;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  options.info_log = std::make_shared<SilentLogger>();
  options.db_host_id = "upset";
  options.allow_fallocate = false;
  options.table_cache_numshardbits = 0;
  return options;
}
