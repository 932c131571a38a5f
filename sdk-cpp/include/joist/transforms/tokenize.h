#pragma once

#include <string>
#include <utility>

#include "joist/pcollection.h"

namespace joist {

// The longest runs of the given characters in each string. They are listed as between the brackets
// of a regular expression, with ranges and a leading ^ but no escapes: "A-Za-z'", or "^ \t" for all
// but blanks. They must be ASCII. Other characters are part of a token only under ^.
class Tokenize : public internal::BuiltIn {
 public:
  explicit Tokenize(std::string characters)
      : BuiltIn("Tokenize"), characters_(std::move(characters)) {}

  PCollection<std::string> Expand(const PCollection<std::string>& texts) const;

 private:
  std::string characters_;
};

}  // namespace joist
