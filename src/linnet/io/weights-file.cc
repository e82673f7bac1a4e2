#include "linnet/io/weights-file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "linnet/base/text.h"

namespace linnet {
namespace {

void AppendBinaryInt(int64_t number, std::string& out) {
  const auto narrow = static_cast<int32_t>(number);
  out += static_cast<char>(sizeof(narrow));
  out.append(reinterpret_cast<const char*>(&narrow), sizeof(narrow));
}

}  // namespace

WeightsFile::WeightsFile(Reader& text, std::string_view bytes) : memory_(bytes) {
  // The name is the rest of the line, as it may hold spaces.
  while (!text.Source().AtNewline() && text.Source().Peek() != Input::kEnd &&
         name_.size() < kLongestToken)
    name_ += static_cast<char>(text.Source().Get());
  const size_t extension = name_.rfind(kExtension);
  name_ = Trim(name_.substr(0, name_.find('#', std::min(extension, name_.size()))));
  if (!name_.ends_with(kExtension) || name_.find('/') != std::string::npos || !IsText(name_))
    throw Error("{}", Mismatch(name_, "the name of a .safetensors file in the same folder"));
  if (memory_.empty()) {
    OpenBeside(text);
  } else {
    Input input(std::string(memory_), "");
    header_ = WithContext(name_, [&] { return SafetensorsHeader::Read(input); });
    data_size_ = std::ssize(memory_) - header_.size;
  }

  // Tensors go by components' numbers, so the weights of an edited model could pass for these.
  if (!text.TryToken(kIdTag)) return;
  const std::string id = text.ReadWord("an id");
  const auto stored = header_.metadata.find(std::string(kIdKey));
  if (stored != header_.metadata.end() && stored->second != id) {
    throw Error(
        "{} has been written again for another text: found the id {} there, expected {}. The "
        "references of this text may now mean other layers, so write it again from its model.",
        name_, Quoted(stored->second), Quoted(id));
  }
}

void WeightsFile::OpenBeside(Reader& text) {
  const std::string text_path = text.Source().WholeFilePath();
  Require(!text_path.empty(),
          "its weights are in {} beside it, so it must be read by its file's name. nnet-copy joins "
          "the two.",
          name_);
  const std::string folder = text_path.substr(0, text_path.rfind('/') + 1);
  path_ = (folder.empty() ? "./" : folder) + name_;
  // A named pipe in its place must not block.
  file_.Adopt(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file_.Number() < 0 || fstat(file_.Number(), &status) != 0)
    throw Error("cannot open '{}': {}", path_, SystemError());
  Require(S_ISREG(status.st_mode), "'{}' is no regular file", path_);
  Input input(path_);
  header_ = WithContext(name_, [&] { return SafetensorsHeader::Read(input); });
  data_size_ = status.st_size - header_.size;
}

const SafetensorsHeader::Entry* WeightsFile::Find(const std::string& tensor) const {
  const auto found = header_.tensors.find(tensor);
  return found == header_.tensors.end() ? nullptr : &found->second;
}

const SafetensorsHeader::Entry& WeightsFile::Get(const std::string& tensor) const {
  const SafetensorsHeader::Entry* entry = Find(tensor);
  if (entry == nullptr) throw Error("found no tensor {} in {}", Quoted(tensor), name_);
  return *entry;
}

void WeightsFile::AppendBytes(const std::string& tensor, std::string_view type, int element_size,
                              std::string& out) const {
  const SafetensorsHeader::Entry& entry = Get(tensor);
  WithContext(fmt::format("{} in {}", Quoted(tensor), name_), [&] {
    Require(entry.type == type && entry.shape.size() <= 2, "found {} of {}, expected {}",
            Quoted(entry.type), DescribeShape(entry.shape), type);
    int64_t count = 1;
    for (const int64_t size : entry.shape) {
      constexpr int64_t kLargestSize = 1 << 29;
      Require(size <= kLargestSize, "found the size {}, expected at most {}", size, kLargestSize);
      count *= size;
    }
    entry.RequireBytes(count * element_size, data_size_);
    const int64_t end = header_.size + entry.offsets[1];
    int64_t left = count * element_size;
    if (!memory_.empty()) {
      out += memory_.substr(end - left, left);
      return;
    }
    out.resize(out.size() + left);
    while (left > 0) {
      const ssize_t got = pread(file_.Number(), &out[out.size() - left], left, end - left);
      if (got <= 0) throw Error("cannot read it: {}", got < 0 ? SystemError() : "it ends early");
      left -= got;
    }
  });
}

std::string WeightsFile::InBinaryForm(const std::string& tensor) const {
  const SafetensorsHeader::Entry& entry = Get(tensor);
  const bool is_matrix = entry.shape.size() == 2;
  std::string form("\0B", 2);
  const auto append_header = [&](char letter) {
    form += {letter, is_matrix ? 'M' : 'V', ' '};
    for (const int64_t size : entry.shape) AppendBinaryInt(size, form);
  };
  if (entry.type == "I8" && is_matrix) {
    const std::string scales = tensor + std::string(kScalesSuffix);
    const std::vector<int64_t>& shape = Get(scales).shape;
    const bool scales_rows = shape == std::vector<int64_t>{entry.shape[0], 1};
    const bool scales_columns = shape == std::vector<int64_t>{1, entry.shape[1]};
    Require(scales_rows || scales_columns, "found {} of {}, expected {} x 1 or 1 x {}",
            Quoted(scales), DescribeShape(shape), entry.shape[0], entry.shape[1]);
    append_header('Q');
    AppendBinaryInt(scales_rows ? 0 : 1, form);
    AppendBytes(scales, "F32", sizeof(float), form);
    AppendBytes(tensor, entry.type, 1, form);
  } else if (entry.type == "F16" && is_matrix) {
    append_header('H');
    AppendBytes(tensor, entry.type, 2, form);
  } else if (entry.type == "F64") {
    append_header('D');
    AppendBytes(tensor, entry.type, sizeof(double), form);
  } else {
    Require(entry.type == "F32", "found {} of the type {}, expected F32, or for a matrix F16 or I8",
            Quoted(tensor), Quoted(entry.type));
    append_header('F');
    AppendBytes(tensor, "F32", sizeof(float), form);
  }
  return form;
}

std::string WeightsFile::Text(const std::string& tensor) const {
  std::string text;
  AppendBytes(tensor, "U8", 1, text);
  return text;
}

bool AtReference(Reader& reader) {
  const bool is_model_text = !reader.IsBinary() && reader.RefusesNonFinite();
  return is_model_text && !reader.AtEnd() && reader.Source().Peek() == WeightsFile::kReferenceMark;
}

std::optional<std::string> TryReadReference(Reader& reader) {
  if (!AtReference(reader)) return std::nullopt;
  const std::string reference = reader.ReadToken("a reference");
  Require(reader.weights != nullptr, "found the reference {}, but the text does not start with {}",
          Quoted(reference), WeightsFile::kFileTag);
  return reference.substr(1);
}

std::string DescribeShape(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : " x ", size);
  return shape.size() > 1 ? text : shape.empty() ? "one value" : text + " values";
}

}  // namespace linnet
