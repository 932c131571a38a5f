#include "job_jar.h"

#include <zlib.h>

#include <cstdint>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string_view>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

// A zip archive is its entries, their directory, and a record that says where that is.
constexpr std::string_view kEntryMark = "PK\3\4";
constexpr std::string_view kDirectoryMark = "PK\1\2";
constexpr std::string_view kEndMark = "PK\5\6";
constexpr size_t kEndBytes = 22;

constexpr uint64_t kMostBytes = uint64_t{2'000} << 20;  // Flink's store takes no larger file.
constexpr uint64_t kMostEntries = 0xfffe;
constexpr uint64_t kZipVersion = 10;

std::string LittleEndian(uint64_t value, size_t size) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes.push_back(static_cast<char>(value));
  return bytes;
}

uint64_t FromLittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (; !bytes.empty(); bytes.remove_suffix(1)) {
    value = value << 8 | static_cast<uint8_t>(bytes.back());
  }
  return value;
}

// What an entry's header and its line in the directory have in common.
std::string Describe(const std::string& name, uint64_t size, uint64_t checksum) {
  constexpr uint64_t kUtf8Names = 1 << 11;
  constexpr uint64_t kStored = 0;
  constexpr uint64_t kStartOf1980 = 0x21 << 16;
  return LittleEndian(kZipVersion, 2) + LittleEndian(kUtf8Names, 2) + LittleEndian(kStored, 2) +
         LittleEndian(kStartOf1980, 4) + LittleEndian(checksum, 4) + LittleEndian(size, 4) +
         LittleEndian(size, 4) + LittleEndian(name.size(), 2) + LittleEndian(0, 2);
}

// Returns the entry's line in the directory.
absl::StatusOr<std::string> AddEntry(const std::string& name, std::istream& in,
                                     std::ofstream& out) {
  const std::streamoff offset = out.tellp();
  out << kEntryMark << Describe(name, 0, 0) << name;
  uint64_t size = 0;
  uLong checksum = 0;
  std::string chunk(size_t{1} << 20, '\0');
  while (const std::streamsize count = in.read(chunk.data(), std::ssize(chunk)).gcount()) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(chunk.data()), count);
    size += count;
    out.write(chunk.data(), count);
  }
  if (!in.eof()) return absl::DataLossError(Format("Cannot read the file for {}.", name));
  const std::string description = Describe(name, size, checksum);
  out.seekp(offset) << kEntryMark << description;
  out.seekp(0, std::ios::end);
  return std::string(kDirectoryMark) + LittleEndian(kZipVersion, 2) + description +
         std::string(10, '\0') + LittleEndian(offset, 4) + name;
}

absl::StatusOr<std::string> AddFile(const std::string& name, const fs::path& file,
                                    JarContents contents, std::ofstream& out) {
  if (contents == JarContents::kLinks && name != "graph") {
    std::istringstream path(fs::absolute(file).string());
    return AddEntry("joist-job/links/" + name, path, out);
  }
  std::ifstream in(file, std::ios::binary);
  return AddEntry("joist-job/" + name, in, out);
}

}  // namespace

absl::Status WriteJobJar(const fs::path& adapter, const std::map<std::string, fs::path>& files,
                         JarContents contents, const fs::path& jar) {
  std::ifstream in(adapter, std::ios::binary);
  const std::string original(std::istreambuf_iterator<char>(in), {});
  const size_t end = original.rfind(kEndMark);
  const bool has_end = end != std::string::npos && end + kEndBytes <= original.size();
  const uint64_t start = has_end ? FromLittleEndian(original.substr(end + 16, 4)) : 0;
  if (!has_end || start > end) {
    return absl::DataLossError(Format("{} is not a jar. Build it again.", adapter.string()));
  }
  const uint64_t entries = FromLittleEndian(original.substr(end + 10, 2)) + files.size();
  std::string directory = original.substr(start, end - start);

  std::ofstream out(jar, std::ios::binary);
  out << original.substr(0, start);
  for (const auto& [name, file] : files) {
    JOIST_ASSIGN_OR_RETURN(const std::string line, AddFile(name, file, contents, out));
    directory += line;
  }
  const auto size = static_cast<uint64_t>(out.tellp());
  out << directory << kEndMark << LittleEndian(0, 4) << LittleEndian(entries, 2)
      << LittleEndian(entries, 2) << LittleEndian(directory.size(), 4) << LittleEndian(size, 4)
      << LittleEndian(0, 2) << std::flush;
  if (!out) return absl::ResourceExhaustedError(Format("Cannot write {}.", jar.string()));
  if (size <= kMostBytes && entries <= kMostEntries) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Format("The job has {} files of {} MiB, but Flink can distribute only {} and {} MiB. Put the "
             "large ones on storage that the nodes share.",
             entries, size >> 20, kMostEntries, kMostBytes >> 20));
}

}  // namespace joist::internal
