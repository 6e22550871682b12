// Takes chance out of a run. With the same seed, every run then executes the same instructions on the same
// addresses, which is what makes a plan, and its outcome, repeat.
#pragma once

#include <malloc.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>
#include <rocksdb/system_clock.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

// RocksDB derives cache keys from a random session id, and has no option for it. This takes the place of its
// generator at link time; against a version that names it otherwise, the preflight reports that runs differ.
namespace rocksdb {
class SemiStructuredUniqueIdGen {
 public:
  void GenerateNext(uint64_t* upper, uint64_t* lower);
};

void SemiStructuredUniqueIdGen::GenerateNext(uint64_t* upper, uint64_t* lower) {
  static uint64_t count = 0;
  *upper = 0x5e55101d;
  *lower = ++count;
}
}  // namespace rocksdb

// RocksDB's timer thread maps memory whenever it likes. Kept on the program break, our blocks never race with it.
inline void KeepHeapInOnePiece() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

// RocksDB formats its timings even when it logs nothing, and their lengths would shuffle the heap.
class StoppedClock : public rocksdb::SystemClockWrapper {
 public:
  StoppedClock() : SystemClockWrapper(rocksdb::SystemClock::Default()) {}

  const char* Name() const override { return "StoppedClock"; }
  uint64_t NowMicros() override { return kSeconds * 1000000; }
  uint64_t NowNanos() override { return kSeconds * 1000000000; }
  uint64_t CPUMicros() override { return 1; }
  uint64_t CPUNanos() override { return 1000; }
  // A job that has failed backs off for a second before it returns, and the workload would wait with it.
  void SleepForMicroseconds(int) override {}

  rocksdb::Status GetCurrentTime(int64_t* seconds) override {
    *seconds = kSeconds;
    return rocksdb::Status::OK();
  }

 private:
  static constexpr uint64_t kSeconds = 1600000000;
};

// Holds background jobs back until the workload runs them on its own thread. Two threads would race for the heap.
class ForegroundEnv : public rocksdb::EnvWrapper {
 public:
  ForegroundEnv() : EnvWrapper(rocksdb::Env::Default()) {
    file_system_ = rocksdb::FileSystem::Default();
    system_clock_ = std::make_shared<StoppedClock>();
  }

  // False if there was none.
  bool RunOneJob() {
    if (jobs_.empty()) return false;
    const std::function<void()> job = jobs_.front();
    jobs_.pop_front();
    job();
    return true;
  }

  void Schedule(void (*function)(void*), void* argument, Priority, void*, void (*)(void*)) override {
    jobs_.push_back([=] { function(argument); });
  }

  void IncBackgroundThreadsIfNeeded(int, Priority) override {}
  std::string GenerateUniqueId() override { return "00000000-0000-4000-8000-000000000000"; }

 private:
  std::deque<std::function<void()>> jobs_;
};

// A job that nobody waits for can report its failure only this way.
class JobStatus : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* error) override { status = *error; }

  rocksdb::Status status;
};
