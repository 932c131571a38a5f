#include "joist/harness/registry.h"

#include <elf.h>
#include <link.h>

#include <cstring>
#include <map>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

// Filled before main, in an order that is the same in every run of one program.
std::map<std::string, OperatorFactory, std::less<>>& Functions() {
  static std::map<std::string, OperatorFactory, std::less<>> functions;
  return functions;
}

std::string FindBuildId(std::string_view notes) {
  const auto aligned = [](size_t size) { return (size + 3) / 4 * 4; };
  ByteReader in(notes);
  while (in.remaining() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) header;
    std::memcpy(&header, in.GetRaw(sizeof header).data(), sizeof header);
    const std::string_view owner = in.GetRaw(aligned(header.n_namesz));
    const std::string_view body = in.GetRaw(aligned(header.n_descsz));
    if (header.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) return std::string(body);
  }
  return {};
}

// The linker's digest of the main program, which is the first object that the loader lists.
const std::string& BuildId() {
  static const std::string kId = [] {
    std::string id;
    const auto visit = [](dl_phdr_info* program, size_t /*size*/, void* result) {
      std::string& found = *static_cast<std::string*>(result);
      for (int i = 0; i < program->dlpi_phnum && found.empty(); ++i) {
        const ElfW(Phdr)& segment = program->dlpi_phdr[i];
        if (segment.p_type != PT_NOTE) continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
        const auto* start = reinterpret_cast<const char*>(program->dlpi_addr + segment.p_vaddr);
        found = FindBuildId({start, segment.p_memsz});
      }
      return 1;
    };
    dl_iterate_phdr(visit, &id);
    return id;
  }();
  return kId;
}

}  // namespace

const std::string& RegisterFunction(const std::type_info& type, OperatorFactory factory) {
  for (int ordinal = 0;; ++ordinal) {
    const auto [entry, is_new] =
        Functions().emplace(Format("{}#{}", type.name(), ordinal), factory);
    if (is_new) return entry->first;
  }
}

std::string FunctionPayload(const std::string& name, std::string_view fields) {
  ByteWriter out;
  out.PutBytes(BuildId());
  out.PutBytes(name);
  out.PutRaw(fields);
  return out.Release();
}

std::unique_ptr<Operator> MakeOperator(std::string_view payload, Phase phase,
                                       OperatorContext& context) {
  ByteReader in(payload);
  const std::string_view build_id = in.GetBytes();
  const auto function = Functions().find(in.GetBytes());
  if (build_id != BuildId() || function == Functions().end()) {
    throw HarnessError(
        "the worker is not the same build of the program that made the pipeline. Start workers "
        "from the very binary that submits the job");
  }
  std::unique_ptr<Operator> result = function->second(phase, in, context);
  if (!in.ok() || !in.done()) {
    throw HarnessError("its function's fields do not decode. Check the coders of their types");
  }
  if (result == nullptr) throw HarnessError("the runner gave it a role that it does not have");
  return result;
}

}  // namespace joist::internal
