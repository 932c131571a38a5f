// Saves a bundle while it runs, so that the file is whole however the process ends.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bundle/bundle_channel.h"

namespace joist::internal {

// Passes every call on to another channel. Trouble with the file never fails the bundle.
class BundleRecorder : public BundleChannel {
 public:
  // The file is DIRECTORY/unfinished-*.bundle, until KeepAsFailed() or Discard().
  static std::unique_ptr<BundleRecorder> Start(BundleChannel& channel, const std::string& directory,
                                               std::string_view descriptor, bool checks_coders);

  virtual void Discard() = 0;
};

}  // namespace joist::internal
