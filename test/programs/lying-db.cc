// Linked into the bundled workload with --wrap, this makes RocksDB answer reads wrongly, as $LIE says.
#include <rocksdb/utilities/stackable_db.h>

#include <cstdlib>
#include <string>

using namespace rocksdb;

struct LyingDb : StackableDB {
  using StackableDB::StackableDB;
  const std::string lie = getenv("LIE");

  Status Get(const ReadOptions& options, ColumnFamilyHandle* family, const Slice& key, PinnableSlice* value) override {
    const Status truth = db_->Get(options, family, key, value);
    if (lie == "resurrected" && truth.IsNotFound()) {
      value->PinSelf("ghost");
      return Status::OK();
    }
    if (!truth.ok()) return truth;
    if (lie == "lost") return Status::NotFound();
    if (lie == "detected-corruption") return Status::Corruption("bad \"\xff\n");
    if (lie == "wrong-value") value->remove_suffix(1);
    return truth;
  }
};

extern "C" Status REAL_OPEN(const Options& options, const std::string& path, DB** db);

extern "C" Status WRAPPED_OPEN(const Options& options, const std::string& path, DB** db) {
  const Status status = REAL_OPEN(options, path, db);
  *db = new LyingDb(*db);
  return status;
}
