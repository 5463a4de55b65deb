#include "runtime/cpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/integer.h"

namespace plica::cpu {
namespace {

// More ranges than threads, so that a late or slow thread does not hold up the rest.
constexpr int64_t kRangesPerThread = 4;

// Waking a sleeping thread costs about this long, so a thread first waits awake for as long.
constexpr std::chrono::microseconds kPatience{50};

int default_size() {
#if defined(__linux__)
  cpu_set_t mask;
  const int processors =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : kMaxThreads;
#else
  const auto processors = static_cast<int>(std::thread::hardware_concurrency());
#endif
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long asked = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return static_cast<int>(
      std::clamp<long>(asked > 0 ? std::min<long>(asked, processors) : processors, 1, kMaxThreads));
}

std::atomic<int>& size_setting() {
  static std::atomic<int> size = default_size();
  return size;
}

struct Job {
  RangeTask task;
  void* state;
  int64_t count;
  int64_t range;
  std::atomic<int64_t> next = 0;

  void work() {
    for (int64_t begin = 0; (begin = next.fetch_add(range)) < count;) {
      task(begin, std::min(begin + range, count), state);
    }
  }
};

class Pool {
 public:
  bool try_run(Job& job, int helpers) {
    if (taken_.exchange(true)) return false;
    hire(helpers);
    {
      const std::scoped_lock lock(mutex_);
      job_ = &job;
      places_ = helpers;
    }
    for (int i = 0; i < helpers; ++i) posted_.notify_one();
    job.work();
    {
      const std::scoped_lock lock(mutex_);
      places_ = 0;
    }
    wait_until(finished_, [this] { return working_ == 0; });
    taken_ = false;
    return true;
  }

 private:
  template <class Condition>
  std::unique_lock<std::mutex> wait_until(std::condition_variable& signal,
                                          const Condition& condition) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    signal.wait(lock, condition);
    return lock;
  }

  void hire(int helpers) {
    try {
      for (; hired_ < helpers; ++hired_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // the threads that there are do the whole job
    }
  }

  [[noreturn]] void serve() {
    for (;;) {
      std::unique_lock lock = wait_until(posted_, [this] { return places_ > 0; });
      --places_;
      ++working_;
      Job& job = *job_;
      lock.unlock();
      job.work();
      lock.lock();
      places_ = 0;
      if (--working_ == 0) finished_.notify_one();
    }
  }

  std::atomic<bool> taken_ = false;
  int hired_ = 0;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable finished_;
  Job* job_ = nullptr;
  // Changed under the mutex, and polled without it.
  std::atomic<int> places_ = 0;
  std::atomic<int> working_ = 0;
};

// A pool is never destroyed: its threads outlive main(). A forked child has none of them, so it
// abandons the parent's pool for a new one.
// NOLINTBEGIN(bugprone-throwing-static-initialization): only a failed allocation at start-up
Pool* pool = new Pool;
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace

int pool_size() { return size_setting(); }

void set_pool_size(int count) { size_setting() = count; }

void run_on_pool(int64_t count, int64_t grain, RangeTask task, void* state) {
  const int64_t threads = std::min<int64_t>(pool_size(), count / grain);
  if (threads > 1) {
    Job job = {task, state, count, ceil_div(count, threads * kRangesPerThread)};
    // The pool is still null for a caller among the static initialisers.
    if (pool != nullptr && pool->try_run(job, static_cast<int>(threads - 1))) return;
  }
  task(0, count, state);
}

}  // namespace plica::cpu
