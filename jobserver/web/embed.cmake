# Writes to OUTPUT the definition of Assets() for FILES, which are separated by commas.
string(REPLACE "," ";" files "${FILES}")
set(entries)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(SIZE ${file} size)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"web/assets.h\"

std::span<const joist::internal::Asset> joist::internal::Assets() {
  static constexpr Asset kAssets[] = {
${entries}  };
  return kAssets;
}
")
