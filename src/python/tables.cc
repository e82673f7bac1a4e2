// Kaldi's ark and scp tables.
#include <mutex>

#include "bindings.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/text.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/io/tables/table-writer.h"

namespace linnet::python {
namespace {

template <typename Value>
Tensor ReadAs(ValueSource& source) {
  Value value;
  ReadValue(source, value);
  if constexpr (std::is_same_v<Value, CuMatrix<float>>) {
    return Tensor(value);
  } else {
    return Tensor::Of(value, Device::Cpu());
  }
}

class ArrayReader {
 public:
  ArrayReader(std::string_view rspecifier, std::string_view kind)
      : read_(kind == "matrix"   ? ReadAs<CuMatrix<float>>
              : kind == "vector" ? ReadAs<std::vector<float>>
                                 : ReadAs<std::vector<int>>),
        cursor_(TableName::ForReading(rspecifier)) {
    if (kind != "matrix" && kind != "vector" && kind != "ints")
      throw Error("kind: {}", Mismatch(kind, "matrix, vector or ints"));
  }

  std::pair<std::string, AnyNumpy> Next() {
    const NamedTensor entry = Released([this] {
      const std::scoped_lock lock(mutex_);
      Tensor value;
      const bool found = cursor_.Next([&](ValueSource& source) { value = read_(source); });
      return NamedTensor{cursor_.Key(), found ? value : Tensor()};
    });
    if (!entry.tensor.Defined()) throw nb::stop_iteration();
    return {entry.name, ToNumpy(entry.tensor)};
  }

 private:
  Tensor (*read_)(ValueSource&);
  TableCursor cursor_;
  std::mutex mutex_;
};

class ArrayWriter {
 public:
  explicit ArrayWriter(std::string_view wspecifier) : table_(std::in_place, wspecifier) {}

  void Write(const std::string& key, const Tensor& value) {
    const std::scoped_lock lock(mutex_);
    if (!table_) throw Error("the table is closed");
    TableWriter& table = *table_;
    if (value.Rank() == 2 && IsFloating(value.Type())) {
      table.Write(key, value.Detach().To(DType::kFloat32).Contiguous().AsMatrix());
      return;
    }
    Require(value.Rank() == 1, "found {} axes of {}, expected a floating-point matrix, or a vector",
            value.Rank(), NameOf(value.Type()));
    if (IsFloating(value.Type())) {
      table.Write(key, value.ToVector<float>());
    } else {
      Require(value.To(DType::kInt32) == value,
              "found integers beyond the 32 bits that a table has");
      table.Write(key, value.ToVector<int>());
    }
  }

  /// Unless `keep`, files stay as they were.
  void Close(bool keep) {
    const std::scoped_lock lock(mutex_);
    if (table_ && keep) table_->Close();
    table_.reset();
  }

 private:
  std::optional<TableWriter> table_;
  std::mutex mutex_;
};

}  // namespace

void BindTables(nb::module_& module) {
  nb::class_<ArrayReader>(module, "TableReader",
                          "Iterates over the keys and arrays of a table such as 'scp:feats.scp'.")
      .def(nb::init<std::string_view, std::string_view>(), "rspecifier"_a, "kind"_a = "matrix",
           WithoutGil())
      .def(
          "__iter__", [](ArrayReader& self) { return &self; }, nb::rv_policy::none)
      .def("__next__", &ArrayReader::Next);
  nb::class_<ArrayWriter>(
      module, "TableWriter",
      "Writes a table such as 'ark,scp:a.ark,a.scp'. Files appear when it is closed.")
      .def(nb::init<std::string_view>(), "wspecifier"_a, WithoutGil())
      .def(
          "write",
          [](ArrayWriter& self, const std::string& key, const ArrayLike& array) {
            const Tensor value = FromArray(array);
            Released([&] { self.Write(key, value); });
          },
          "key"_a, "array"_a)
      .def(
          "close", [](ArrayWriter& self) { self.Close(/*keep=*/true); }, WithoutGil())
      .def(
          "__enter__", [](ArrayWriter& self) { return &self; }, nb::rv_policy::none)
      .def("__exit__", [](ArrayWriter& self, const nb::args& error) {
        const bool keep = error.empty() || error[0].is_none();
        Released([&] { self.Close(keep); });
      });
}

}  // namespace linnet::python
