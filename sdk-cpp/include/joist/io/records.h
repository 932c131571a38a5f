// What CSV and JSON Lines have in common. A record is a struct with kFieldNames, as
// joist/model/row_coder.h describes it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/internal/record_format.h"
#include "joist/io/file_transforms.h"
#include "joist/model/row_coder.h"
#include "joist/transforms/pardo.h"

namespace joist {

// A record that could not be read.
struct BadRecord {
  static constexpr std::array kFieldNames{"file", "line", "text", "error"};

  friend bool operator==(const BadRecord&, const BadRecord&) = default;

  std::string file;
  int64_t line = 0;  // Where it starts, counted from 1.
  std::string text;  // With U+FFFD for each byte that is not UTF-8.
  std::string error;
};

namespace internal {

template <typename T>
FieldShape ShapeOf() {
  FieldShape shape{.kind = FieldCodec<T>::Type().kind};
  if constexpr (kIsOptional<T>) {
    shape = ShapeOf<typename T::value_type>();
    shape.is_optional = true;
  } else if constexpr (RowStruct<T>) {
    boost::pfr::for_each_field(T{}, [&]<typename Field>(const Field& /*field*/, size_t index) {
      shape.parts.push_back(ShapeOf<Field>());
      shape.parts.back().name = T::kFieldNames[index];
    });
  } else if constexpr (requires { typename FieldCodec<T>::Integer; }) {
    shape.is_unsigned = std::is_unsigned_v<typename FieldCodec<T>::Integer>;
  } else if constexpr (requires { requires FieldCodec<T>::kIsMap; }) {
    shape.parts = {ShapeOf<typename T::key_type>(), ShapeOf<typename T::mapped_type>()};
  } else if constexpr (requires { FieldCodec<T>::kIsMap; }) {
    shape.parts = {ShapeOf<typename T::value_type>()};
  }
  return shape;
}

template <typename T>
FieldShape ShapeOfRecord() {
  static_assert(RowStruct<T>,
                "A record is a plain struct that names its fields: add "
                "static constexpr std::array kFieldNames{\"first\", \"second\"};");
  return ShapeOf<T>();
}

// Rows in their encoded form, and the records that are none. Without `keeps_bad_records`, the first
// of those fails the job.
std::tuple<PCollection<Bytes>, PCollection<BadRecord>> ReadEncodedRows(const PBegin& begin,
                                                                       const FileSource& source,
                                                                       const RecordFormat& format,
                                                                       bool keeps_bad_records);

PCollection<std::string> WriteEncodedRows(const PCollection<Bytes>& rows, FileSink sink,
                                          const RecordFormat& format);

template <typename T>
struct DecodeRecord {
  T operator()(const Bytes& row) const {
    ByteReader in(row.data);
    return joist::Decode<T>(in);
  }
};

template <typename T>
struct EncodeRecord {
  Bytes operator()(const T& record) const {
    ByteWriter out;
    joist::Encode(record, out);
    return {out.Release()};
  }
};

template <typename T>
PCollection<std::string> WriteRecords(const PCollection<T>& records, const FileSink& sink,
                                      RecordFormat format) {
  format.row = ShapeOfRecord<T>();
  return WriteEncodedRows(records | Named("Encode", Map(EncodeRecord<T>())), sink, format);
}

template <typename Reader>
class KeepsBadRecords : public BuiltIn {
 public:
  explicit KeepsBadRecords(const Reader& reader) : BuiltIn(reader.Name()), reader_(reader) {}

  auto Expand(const PBegin& begin) const { return reader_.Read(begin, /*keeps_bad_records=*/true); }

 private:
  Reader reader_;
};

template <typename Self, typename T>
class ReadsRecords : public ReadsFiles<Self> {
 public:
  // For numbers in text. The other mark then separates thousands.
  Self WithDecimalMark(DecimalMark mark) const {
    Self copy = this->self();
    copy.format_.decimal_mark = mark;
    return copy;
  }

  Self WithDateOrder(DateOrder order) const {
    Self copy = this->self();
    copy.format_.date_order = order;
    return copy;
  }

  // For times that name none, such as "Europe/Berlin". The default is UTC.
  Self WithTimeZone(std::string name) const {
    Self copy = this->self();
    copy.format_.time_zone = std::move(name);
    return copy;
  }

  // Comes last. Adds a second output, of BadRecord, for the records that would fail the job.
  KeepsBadRecords<Self> WithDeadLetters() const { return KeepsBadRecords<Self>(this->self()); }

  PCollection<T> Expand(const PBegin& begin) const {
    return std::get<0>(Read(begin, /*keeps_bad_records=*/false));
  }

 private:
  friend Self;
  friend class KeepsBadRecords<Self>;

  ReadsRecords(std::string name, std::string glob, RecordFormat::Syntax syntax)
      : ReadsFiles<Self>(std::move(name), std::move(glob)),
        format_{.syntax = syntax, .row = ShapeOfRecord<T>()} {}

  std::tuple<PCollection<T>, PCollection<BadRecord>> Read(const PBegin& begin,
                                                          bool keeps_bad_records) const {
    const auto [rows, bad] = ReadEncodedRows(begin, this->source_, format_, keeps_bad_records);
    return {rows | Named("Decode", Map(DecodeRecord<T>())), bad};
  }

  RecordFormat format_;
};

}  // namespace internal
}  // namespace joist
