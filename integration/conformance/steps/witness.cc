#include "steps/witness.h"

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string_view>

#include "joist/internal/random.h"
#include "joist/model/format.h"

namespace joist::internal::conformance {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = "mark:";
constexpr std::string_view kPane = "pane:";

fs::path PathOf(const std::string& directory, std::string_view kind, const std::string& name) {
  if (!fs::is_directory(directory)) {
    throw std::runtime_error(
        Format("this worker cannot see {}: give a --shared_dir that the workers share with the kit",
               directory));
  }
  return fs::path(directory) / Format("{}{}", kind, name);
}

}  // namespace

bool Witness::Mark(const std::string& name) const {
  return fs::create_directory(PathOf(directory, kMark, name));
}

bool Witness::HasMark(const std::string& name) const {
  return fs::exists(PathOf(directory, kMark, name));
}

void Witness::Record(int64_t pane, const Lines& lines) const {
  const fs::path draft = PathOf(directory, "draft:", std::to_string(RandomBits()));
  std::ofstream file(draft);
  for (const std::string& line : lines) file << line << '\n';
  file.close();
  if (!file) throw std::runtime_error(Format("cannot write {}", draft.string()));
  fs::rename(draft, PathOf(directory, kPane, std::to_string(pane)));
}

Lines Witness::Testimony() const {
  Lines lines;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kMark)) lines.push_back(name);
    if (!name.starts_with(kPane)) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) lines.push_back(line);
  }
  return lines;
}

}  // namespace joist::internal::conformance
