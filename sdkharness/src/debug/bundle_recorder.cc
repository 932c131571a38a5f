#include "debug/bundle_recorder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "debug/bundle_file.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"

namespace joist::internal {
namespace {

constexpr size_t kMaxFiles = 1'000;
constexpr size_t kMaxFileBytes = size_t{1} << 30;

size_t CountFiles(const std::string& directory) {
  std::error_code error;
  size_t count = 0;
  for (std::filesystem::directory_iterator file(directory, error), end;
       file != end && count < kMaxFiles; file.increment(error)) {
    ++count;
  }
  return count;
}

// After any trouble it removes the file, and takes no more.
class RecordFile {
 public:
  explicit RecordFile(const std::string& directory) {
    std::error_code ignored;  // Creating the file tells what is wrong.
    if (std::filesystem::create_directories(directory, ignored)) chmod(directory.c_str(), S_IRWXU);
    if (CountFiles(directory) == kMaxFiles) {
      GiveUp(Format("{} has {} already", directory, CountOf(kMaxFiles, "file")));
      return;
    }
    constexpr std::string_view kSuffix = ".bundle";
    path_ = Format("{}/unfinished-XXXXXX{}", directory, kSuffix);
    descriptor_ = mkostemps(path_.data(), kSuffix.size(), O_CLOEXEC);
    if (descriptor_ < 0) {
      GiveUp(Format("cannot write in {}: {}", directory, std::generic_category().message(errno)));
      return;
    }
    failed_path_ = Format("{}/failed{}", directory, path_.substr(path_.rfind('-')));
    note_ = Format("\n  to run it again: --replay_bundle {}", failed_path_);
    Write(kBundleFileMagic);
  }
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void Add(BundleRecord kind, std::string_view first, std::string_view second) {
    ByteWriter head;
    head.PutByte(static_cast<uint8_t>(kind));
    head.PutBytes(first);
    head.PutVarint(second.size());
    Write(head.view());
    Write(second);
  }

  std::string_view KeepAsFailed() const {
    if (descriptor_ >= 0) std::rename(path_.c_str(), failed_path_.c_str());
    return note_;
  }

  void Remove() {
    if (descriptor_ < 0) return;
    close(std::exchange(descriptor_, -1));
    unlink(path_.c_str());
  }

 private:
  void Write(std::string_view bytes) {
    size_ += bytes.size();
    if (descriptor_ >= 0 && size_ > kMaxFileBytes) {
      GiveUp(Format("it has read more than {}", SizeOf(kMaxFileBytes)));
    }
    while (descriptor_ >= 0 && !bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
      if (written < 0) {
        return GiveUp(Format("cannot write {}: {}", path_, std::generic_category().message(errno)));
      }
      bytes.remove_prefix(static_cast<size_t>(written));
    }
  }

  void GiveUp(const std::string& cause) {
    Remove();
    note_ = "\n  the bundle was not saved: " + cause;
  }

  int descriptor_ = -1;
  size_t size_ = 0;
  std::string path_;
  std::string failed_path_;
  std::string note_;  // Made ahead, since a signal handler may need it.
};

class RecordingChannel final : public BundleRecorder {
 public:
  RecordingChannel(BundleChannel& channel, const std::string& directory,
                   std::string_view descriptor, bool checks_coders)
      : channel_(channel), file_(directory) {
    file_.Add(BundleRecord::kDescriptor, checks_coders ? "direct" : "", descriptor);
  }

  std::string_view KeepAsFailed() override { return file_.KeepAsFailed(); }
  void Discard() override { file_.Remove(); }

  void OpenTimers(std::vector<TimerEndpoint> endpoints, TimerHandler handler) override {
    channel_.OpenTimers(std::move(endpoints), [this, handler = std::move(handler)](
                                                  const std::string& family, std::string_view due) {
      file_.Add(BundleRecord::kTimers, family, due);
      handler(family, due);
    });
  }

  std::optional<std::string> Receive() override {
    std::optional<std::string> values = channel_.Receive();
    if (values) file_.Add(BundleRecord::kInput, "", *values);
    return values;
  }

  EncodedPage ReadState(const StateRequest& request) override {
    EncodedPage page = channel_.ReadState(request);
    AddAnswer(request, page.data, page.continuation);
    return page;
  }

  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests) override {
    std::vector<std::string> values = channel_.ReadSomeState(requests);
    for (size_t i = 0; i < values.size(); ++i) AddAnswer(requests[i], values[i], "");
    return values;
  }

  // What an earlier bundle had cached would be missing from the file.
  std::string CacheToken(const std::string& /*transform_id*/,
                         const std::string& /*side_input_id*/) const override {
    return {};
  }

  size_t NextBatchLimit(size_t if_quick, size_t by_the_clock) override {
    ++batches_;
    if (by_the_clock != if_quick) {
      file_.Add(BundleRecord::kBatchLimit, std::to_string(batches_), std::to_string(by_the_clock));
    }
    return by_the_clock;
  }

  void SendTimers(const TimerEndpoint& endpoint, std::string timers) override {
    channel_.SendTimers(endpoint, std::move(timers));
  }
  void Send(const std::string& sink_id, std::string values) override {
    channel_.Send(sink_id, std::move(values));
  }
  void CloseSinks(const std::vector<std::string>& sink_ids) override {
    channel_.CloseSinks(sink_ids);
  }
  void WriteState(const std::vector<StateRequest>& requests) override {
    channel_.WriteState(requests);
  }
  void Log(LogLevel level, const std::string& transform_id, std::string_view message) override {
    channel_.Log(level, transform_id, message);
  }

 private:
  void AddAnswer(const StateRequest& read, std::string_view data, std::string_view continuation) {
    ByteWriter page;
    page.PutBytes(continuation);
    page.PutRaw(data);
    file_.Add(BundleRecord::kAnswer, QuestionOf(read), page.view());
  }

  BundleChannel& channel_;
  RecordFile file_;
  uint64_t batches_ = 0;
};

}  // namespace

std::unique_ptr<BundleRecorder> BundleRecorder::Start(BundleChannel& channel,
                                                      const std::string& directory,
                                                      std::string_view descriptor,
                                                      bool checks_coders) {
  return std::make_unique<RecordingChannel>(channel, directory, descriptor, checks_coders);
}

}  // namespace joist::internal
